"""Process-level concerns: the CPU count, the allocator, and fork safety.

A process forked after TensorFlow's initialization lacks its thread pools, so running a graph there would deadlock.
"""

import ctypes
import os
import platform
import sys
import threading
from pathlib import Path
from typing import NoReturn

from sentiment_tf.errors import InputError

_THREAD_DIRECTORY = Path("/proc/self/task")
# Parameters of glibc's `mallopt`.
_M_TRIM_THRESHOLD = -1
_M_MMAP_MAX = -4


def get_cpu_count() -> int:
    return os.process_cpu_count() or 1


def configure_malloc() -> None:
    """Make glibc retain freed memory. By default it unmaps each large tensor, and every step faults its pages in."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_MMAP_MAX, 0)
        ctypes.CDLL(None).mallopt(_M_TRIM_THRESHOLD, 1 << 30)


def _is_tensorflow_initialized() -> bool:
    module = sys.modules.get("tensorflow.python.eager.context")
    return bool(module and getattr(module.context_safe(), "_initialized", False))


def _was_forked_before_import() -> bool:
    """Detect a fork that preceded `register_at_fork` below: on Linux, only Python's own threads remain."""
    return (
        _is_tensorflow_initialized()
        and _THREAD_DIRECTORY.is_dir()
        and len(os.listdir(_THREAD_DIRECTORY)) <= threading.active_count()
    )


def _record_fork() -> None:
    global _is_unsafe_fork
    _is_unsafe_fork = _is_tensorflow_initialized()


_is_unsafe_fork = _was_forked_before_import()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_record_fork)


def is_unsafe_fork() -> bool:
    """Return whether this process was forked after TensorFlow's initialization."""
    return _is_unsafe_fork


def check_fork_safety() -> None:
    if _is_unsafe_fork:
        _raise_fork_error()


def disable_forkserver_preload() -> None:
    """Make each `forkserver` worker import `__main__` itself, as under `spawn`.

    By default the fork server imports it once, so a module-level model would initialize TensorFlow before every fork.
    """
    if sys.platform != "win32":
        from multiprocessing import forkserver

        modules = forkserver._forkserver._preload_modules  # type: ignore[attr-defined] # There is no public getter.
        forkserver.set_forkserver_preload([name for name in modules if name != "__main__"])


def _raise_fork_error(*_: object, **__: object) -> NoReturn:
    raise InputError(
        "TensorFlow can't run in a process that was forked after it started. Load the model only in the workers "
        "(in gunicorn, turn preloading off), or start them with multiprocessing.get_context('spawn')"
    )


class ForkedProcessModel:
    """The result of loading or unpickling a model after an unsafe fork. It raises `InputError` on first use.

    Raising during the load would kill a `multiprocessing.Pool` worker outside any task, and the pool would hang.
    """

    def __init__(self, model_class: type) -> None:
        self._model_class = model_class

    def __getattr__(self, name: str) -> object:
        if name.startswith("_"):
            raise AttributeError(name)
        return _raise_fork_error if callable(getattr(self._model_class, name, None)) else _raise_fork_error()

    __call__ = _raise_fork_error
