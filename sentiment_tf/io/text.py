"""Bytes to lines of text: decompression and character encodings."""

import codecs
import contextlib
import gzip
import io
import os
import stat
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path

from sentiment_tf import limits
from sentiment_tf.errors import InputError, Setting
from sentiment_tf.io.rows import SAMPLE_ROWS
from sentiment_tf.logs import log

# Real tables compress 3 to 30 times. A file that expands to less than the first limit may have any ratio.
MAX_UNCHECKED_BYTES = 200_000_000
MAX_COMPRESSION_RATIO = 100

_BLOCK_BYTES = 1 << 16
# The encodings of English text. Given more, a detector takes a single accent for another alphabet.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")


class TextFile:
    """An open file or pipe. Iteration yields its lines; check each with `limits.find_text_error`."""

    def __init__(self, file: io.BufferedReader, source: str, encoding: str) -> None:
        first_block = file.peek(_BLOCK_BYTES)
        is_regular_file = stat.S_ISREG(os.fstat(file.fileno()).st_mode)
        codec = resolve_codec(encoding or detect_encoding(_read_sample(file) if is_regular_file else first_block))
        self.source = source
        self.prefix = first_block.decode(codec, "ignore")  # What can be read without blocking.
        if b"\0\0" in first_block and "\0" in self.prefix.partition("\n")[0][:20]:
            raise InputError(f"{source} is not text; save it as CSV, JSON Lines, Parquet or .xlsx, with that extension")
        if codec == "cp1252" and not encoding:
            log(t"{source} is not UTF-8, so it is read as cp1252; if accents look wrong, pass {Setting('encoding')}")
        arrived_lines = [line for line in self.prefix.split("\n")[:-1] if line.strip()]
        self.available_line_count = SAMPLE_ROWS if is_regular_file else min(len(arrived_lines), SAMPLE_ROWS)
        self._file = io.TextIOWrapper(file if first_block else io.BytesIO(), codec, "surrogateescape")

    def __iter__(self) -> Iterator[str]:
        read_line = self._file.readline
        while line := read_line(limits.MAX_LINE_CHARACTERS + 1):
            is_oversized = len(line) > limits.MAX_LINE_CHARACTERS and not line.endswith("\n")
            yield limits.OversizedLine("\n") if is_oversized else line
            while is_oversized and line and not line.endswith("\n"):
                line = read_line(limits.MAX_LINE_CHARACTERS)

    def read(self) -> str:
        return self._file.read()


@contextlib.contextmanager
def open_text(path: Path, encoding: str) -> Iterator[TextFile]:
    """Yield a plain or gzipped file, or standard input for `-`."""
    try:
        if str(path) == "-":  # Left open, since closing would wait for a thread that is still reading.
            stdin = io.FileIO(sys.stdin.fileno(), closefd=False)
            yield TextFile(io.BufferedReader(stdin, _BLOCK_BYTES), "standard input", encoding)
        elif path.suffix.lower() == ".gz":
            with gzip.open(path) as file:
                while file.read(1 << 20):  # Rejects a damaged or oversized file before any row is used.
                    check_expansion(path, file.tell())
                file.seek(0)
                yield TextFile(io.BufferedReader(file, _BLOCK_BYTES), str(path), encoding)
        else:
            with io.FileIO(path) as raw_file:
                yield TextFile(io.BufferedReader(raw_file, _BLOCK_BYTES), str(path), encoding)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is not a complete gzip file ({error}); copy or compress it again") from None
    except UnicodeError as error:
        raise InputError(t"{path} can't be decoded ({error}); pass {Setting('encoding')}") from None


def check_expansion(path: Path, expanded_bytes: int) -> None:
    """Raise InputError if the compressed file at `path` expands beyond the limits."""
    if expanded_bytes > max(MAX_UNCHECKED_BYTES, MAX_COMPRESSION_RATIO * path.stat().st_size):
        limit = f"{MAX_UNCHECKED_BYTES // 10**6} MB and over {MAX_COMPRESSION_RATIO} times its size"
        raise InputError(f"{path} expands to over {limit}; if you trust it, save it as plain CSV or text")


def detect_encoding(sample: bytes) -> str:
    if sample.isascii() and b"\0" not in sample:  # UTF-8, not ASCII, since a pipe may bring an accent later.
        return "utf-8"
    import chardet

    return chardet.detect(sample, include_encodings=_ENCODINGS, no_match_encoding="utf-8")["encoding"] or "utf-8"


def resolve_codec(encoding: str) -> str:
    """Return the name of a codec for `encoding` that also drops a byte-order mark."""
    try:
        b"a".decode(encoding, "ignore")
    except LookupError:
        raise InputError(t"{Setting('encoding', encoding)} is not an encoding that Python knows") from None
    return "utf-8-sig" if (codec := codecs.lookup(encoding).name) == "utf-8" else codec


def _read_sample(file: io.BufferedReader) -> bytes:
    """Return the first block that is not plain ASCII, if any: a file's only accent may be in its last row."""
    position = file.tell()
    blocks = iter(lambda: file.read(_BLOCK_BYTES), b"")
    sample = next((block for block in blocks if not block.isascii() or b"\0" in block), b"")
    sample += file.readline(_BLOCK_BYTES)  # Completes a character that the block splits.
    file.seek(position)
    return sample
