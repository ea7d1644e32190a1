"""Process-wide settings for TensorFlow. Only the command line applies them; the library changes none."""

import contextlib
import gc
import logging
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

from sentiment_tf.api import load
from sentiment_tf.logs import log
from sentiment_tf.model_format.metadata import read_model_metadata
from sentiment_tf.paths import resolve_model_directory
from sentiment_tf.runtime import configure_malloc, get_cpu_count

if TYPE_CHECKING:
    from absl.flags import FlagValues

    from sentiment_tf.serving.model import SentimentModel

_GC_THRESHOLD = 50_000  # At Python's default, garbage collection takes an eighth of the start-up time.
# Keras imports these if they are installed, for features that no command uses. They take a quarter of its import time.
_KERAS_OPTIONAL_MODULES = ("matplotlib", "pandas", "scipy", "sklearn")
_STDERR_DESCRIPTOR = 2
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def load_model(values: FlagValues) -> SentimentModel:
    """Start TensorFlow, and return the model for the flags --model_dir, --cell and --english_only."""
    model_directory = resolve_model_directory(values.model_dir)
    start_tensorflow(use_intra_op_threads=read_model_metadata(model_directory).model_config.model_type.is_pretrained)
    return load(model_directory, values.cell, values.english_only)


def start_tensorflow(use_intra_op_threads: bool = False) -> None:
    """Import TensorFlow without its log output, with one inter-op thread per core.

    Only a transformer's matrix products are large enough for `use_intra_op_threads`.
    """
    os.environ["KERAS_BACKEND"] = "tensorflow"
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")  # Otherwise one process reserves all GPU memory.
    configure_malloc()
    is_quiet = os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3") == "3"
    gc.set_threshold(_GC_THRESHOLD)
    with _suppress_native_stderr() if is_quiet else contextlib.nullcontext():
        with _block_imports(_KERAS_OPTIONAL_MODULES):
            import keras  # noqa: F401
            import tensorflow as tf

        tf.config.threading.set_inter_op_parallelism_threads(get_cpu_count())
        tf.config.threading.set_intra_op_parallelism_threads(get_cpu_count() if use_intra_op_threads else 1)
        tf.config.list_physical_devices()
    gc.freeze()  # TensorFlow's modules are never freed, so later collections can skip them.
    if is_quiet:
        for logger_name in ("tensorflow", "absl"):
            logging.getLogger(logger_name).setLevel(logging.ERROR)


@contextlib.contextmanager
def _block_imports(module_names: Iterable[str]) -> Iterator[None]:
    """Within the block, importing any of `module_names` that is not yet loaded raises ImportError."""
    blocked_names = set(module_names) - sys.modules.keys()
    sys.modules.update(dict.fromkeys(blocked_names))  # type: ignore[arg-type] # None is the documented marker.
    try:
        yield
    finally:
        for name in blocked_names:
            del sys.modules[name]


@contextlib.contextmanager
def _suppress_native_stderr() -> Iterator[None]:
    """Redirect the stderr descriptor: TensorFlow's C++ libraries log while loading, before they read their level."""
    sys.stderr.flush()
    original_descriptor = os.dup(_STDERR_DESCRIPTOR)
    with open(os.devnull, "w") as null_file:
        os.dup2(null_file.fileno(), _STDERR_DESCRIPTOR)
    try:
        yield
    finally:
        os.dup2(original_descriptor, _STDERR_DESCRIPTOR)
        os.close(original_descriptor)


@contextlib.contextmanager
def defer_interrupts() -> Iterator[Callable[[], bool]]:
    """Yield a function that returns whether SIGINT or SIGTERM has arrived. A second signal has its usual effect."""
    interrupted = threading.Event()

    def handle_signal(signal_number: int, _frame: object) -> None:
        interrupted.set()
        signal.signal(signal_number, previous_handlers[signal_number])
        log("Stopping after this step")

    previous_handlers = {
        int(signal_number): signal.signal(signal_number, handle_signal) for signal_number in _STOP_SIGNALS
    }
    try:
        yield interrupted.is_set
    finally:
        for signal_number, handler in previous_handlers.items():
            signal.signal(signal_number, handler)
