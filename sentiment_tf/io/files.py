"""Atomic file replacement, for every file that the package writes.

`open_atomic` is for the package's own files. `open_output` is for a path that the user names: it also refuses to
replace content that the package didn't write.
"""

import contextlib
import hashlib
import os
import shutil
import signal
import stat
import tempfile
import threading
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from sentiment_tf.errors import InputError, Setting

PARTIAL = ".partial"  # The suffix of every temporary file, temporary directory and lock file.

_TERMINATION_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
_temporary_paths: set[Path] = set()


def get_cache_directory() -> Path:
    """Return the user's cache directory, which `SENTIMENT_TF_CACHE` overrides."""
    import platformdirs

    directory = Path(os.environ.get("SENTIMENT_TF_CACHE") or platformdirs.user_cache_dir("sentiment_tf"))
    directory.mkdir(parents=True, exist_ok=True)
    return directory


@contextlib.contextmanager
def open_atomic(path: Path, blocking: bool = True) -> Iterator[BinaryIO]:
    """Yield a temporary file that replaces `path` if the block succeeds, and is removed otherwise.

    If another writer holds the lock on `path`, wait for it, or raise InputError if `blocking` is false.
    """
    target = Path(os.path.realpath(path))
    # The name is truncated to fit the file system's limit, and the checksum keeps it unique.
    temporary_path = target.with_name(f".{target.name[:50]}.{zlib.crc32(os.fsencode(target.name)):08x}{PARTIAL}")
    try:
        with _lock_temporary_path(temporary_path, path, blocking):
            _check_not_read_only(path)
            with temporary_path.open("xb") as file:
                _copy_permissions(target, temporary_path)  # Before any content is written.
                yield file
                file.flush()
                os.fsync(file.fileno())
            replace_file(temporary_path, path)
    except OSError as error:
        if error.errno and (error.filename is None or str(error.filename).endswith(PARTIAL)):
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise


def write_text(path: Path, text: str) -> None:
    """Replace a UTF-8 file atomically."""
    with open_atomic(path) as file:
        file.write(text.encode(errors="backslashreplace"))


def replace_file(source: Path, path: Path) -> None:
    """Rename `source` to `path`. An existing file keeps its mode and owner, and a symbolic link is followed."""
    _check_not_read_only(path)
    _copy_permissions(path, source)
    source.replace(os.path.realpath(path))


def check_output(path: str | Path, setting: str, overwrite: bool = False) -> Path:
    """Return `path` with `~` expanded, or raise InputError if `open_output` would. Call it before the slow work.

    Unless `overwrite` is true, an existing file must be empty, or unchanged since `open_output` wrote it for `setting`.
    """
    path = Path(path).expanduser()
    _check_directory_writable(Path(os.path.realpath(path)).parent, path, setting)
    if not path.exists():
        return path
    if not path.is_file():
        raise InputError(t"{Setting(setting, str(path))} is not a regular file; pass a file name")
    _check_not_read_only(path)
    if not overwrite and path.stat().st_size and not _is_unchanged_output(path, setting):
        raise InputError(
            t"{Setting(setting, str(path))} exists and is not an unchanged output of this command; "
            t"name another file, or pass {Setting('overwrite', True)}"
        )
    return path


@contextlib.contextmanager
def open_output(path: str | Path, setting: str, overwrite: bool = False) -> Iterator[BinaryIO]:
    """Yield a file as `open_atomic` does, for the `path` that the user passed as `setting`. See `check_output`."""
    path = check_output(path, setting, overwrite)
    with open_atomic(path, blocking=False) as file:
        yield file
        file.flush()
        digest = _compute_digest(Path(file.name))
        check_output(path, setting, overwrite)  # The user may have edited it during the run.
    with contextlib.suppress(OSError):  # Without a writable cache, replacing the file needs `overwrite`.
        _get_digest_path(path, setting).write_text(digest, "ascii")


def check_output_directory(directory: Path, setting: str) -> None:
    """Raise InputError unless `directory` is writable or can be created. Call it before the slow work."""
    existing = next(path for path in (directory, *directory.absolute().parents) if path.exists())
    if not existing.is_dir():
        raise InputError(t"{Setting(setting, str(directory))}: {existing} is a file; pass a directory")
    _check_directory_writable(existing, directory, setting)


@contextlib.contextmanager
def stage_directory(directory: Path, setting: str) -> Iterator[Path]:
    """Create and lock `directory`, and yield an empty temporary directory inside it.

    Write there, then move each file in with `replace_file` before the block ends. A second writer gets InputError.
    """
    check_output_directory(directory, setting)
    is_new = not directory.exists()
    directory.mkdir(parents=True, exist_ok=True)
    staging_directory = directory / f".staging{PARTIAL}"
    try:
        with _lock_temporary_path(staging_directory, directory, blocking=False):
            staging_directory.mkdir()
            yield staging_directory
    finally:
        if is_new:
            with contextlib.suppress(OSError):  # Succeeds only if nothing was moved in.
                directory.rmdir()


def is_temporary_path(relative_path: Path) -> bool:
    """Return whether a path is a lock file or temporary file of this module, or is inside a staging directory."""
    return any(part.startswith(".") and part.endswith(PARTIAL) for part in relative_path.parts)


@contextlib.contextmanager
def remove_on_exit(path: Path) -> Iterator[Path]:
    """Remove a file or directory when the block ends, or when SIGTERM or SIGHUP ends the process."""
    # A host program's handlers stay: they either raise, which unwinds this block, or let it finish.
    signals = [
        signal_number for signal_number in _TERMINATION_SIGNALS if signal.getsignal(signal_number) is signal.SIG_DFL
    ]
    if threading.current_thread() is not threading.main_thread():
        signals = []
    _temporary_paths.add(path)
    for signal_number in signals:
        signal.signal(signal_number, _handle_termination)
    try:
        yield path
    finally:
        _temporary_paths.discard(path)
        _remove_path(path)
        for signal_number in signals:
            signal.signal(signal_number, signal.SIG_DFL)


def _handle_termination(signal_number: int, _frame: object) -> None:
    for path in list(_temporary_paths):
        _remove_path(path)
    signal.signal(signal_number, signal.SIG_DFL)
    signal.raise_signal(signal_number)


def _remove_path(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, ignore_errors=True)
    else:
        with contextlib.suppress(OSError):
            path.unlink()


@contextlib.contextmanager
def _lock_temporary_path(temporary_path: Path, output_path: Path, blocking: bool) -> Iterator[None]:
    import filelock  # Deferred: the import takes 0.1 s, and only file output needs it.

    lock_path = temporary_path.with_suffix(f".lock{PARTIAL}")
    try:
        lock = filelock.FileLock(lock_path).acquire(blocking=blocking)
    except filelock.Timeout:
        raise InputError(f"Another process is writing {output_path}; wait for it, or name another path") from None
    with lock, remove_on_exit(lock_path), remove_on_exit(temporary_path):
        _remove_path(temporary_path)  # Left by a process that got SIGKILL.
        yield


def _copy_permissions(source: Path, target: Path) -> None:
    with contextlib.suppress(OSError):  # No `source`, a file system without modes, or another user's file.
        status = source.stat()
        target.chmod(stat.S_IMODE(status.st_mode))
        if hasattr(os, "chown"):
            os.chown(target, -1, status.st_gid)
            os.chown(target, status.st_uid, -1)


def _check_not_read_only(path: Path) -> None:
    # `os.access` alone would let root replace a file that was marked read-only.
    if path.exists() and not (path.stat().st_mode & 0o222 and os.access(path, os.W_OK)):
        raise InputError(f"{path} is read-only; make it writable, or name another file")


def _check_directory_writable(directory: Path, output_path: Path, setting: str) -> None:
    option = Setting(setting, str(output_path))
    if not directory.is_dir():
        raise InputError(t"{option}: the directory {directory} does not exist; create it first")
    try:
        tempfile.TemporaryFile(dir=directory).close()
    except OSError as error:
        raise InputError(t"{option}: can't write to {directory} ({error.strerror}); name another directory") from None


def _compute_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _get_digest_path(path: Path, setting: str) -> Path:
    """Return the cache file that holds the SHA-256 of what was last written to `path` for `setting`."""
    directory = get_cache_directory() / "outputs"
    directory.mkdir(exist_ok=True)
    return directory / hashlib.sha256(os.fsencode(f"{setting} {os.path.realpath(path)}")).hexdigest()


def _is_unchanged_output(path: Path, setting: str) -> bool:
    try:
        return _get_digest_path(path, setting).read_text("ascii") == _compute_digest(path)
    except OSError:
        return False
