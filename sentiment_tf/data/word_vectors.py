"""Word vectors in GloVe's or word2vec's text format, parsed once and then mapped from the cache."""

import gzip
import hashlib
import json
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from sentiment_tf.errors import InputError
from sentiment_tf.io import download
from sentiment_tf.io.files import get_cache_directory, open_atomic, write_text
from sentiment_tf.logs import create_progress_bar
from sentiment_tf.paths import BUILT_IN_NAMES


class WordVectors(NamedTuple):
    words: list[str]
    table: np.ndarray  # [words, size] float32


def load_vectors(name: str) -> WordVectors:
    """Return the vectors in a file, or those of a known name."""
    path = download.fetch_file(download.GLOVE) if name == BUILT_IN_NAMES["vectors"] else Path(name).expanduser()
    status = path.stat()
    key = hashlib.sha256(f"{path.resolve()} {status.st_size} {status.st_mtime_ns}".encode()).hexdigest()[:24]
    words_path = get_cache_directory() / f"vectors-{key}.json"
    table_path = words_path.with_suffix(".f32")
    if not (words_path.exists() and table_path.exists()):
        words = []
        try:
            with _open_vector_file(path) as lines, open_atomic(table_path) as file:
                for word, vector in create_progress_bar(
                    _parse_vectors(lines, path), "Reading vectors", unit=" words", leave=False
                ):
                    words.append(word)
                    file.write(vector.tobytes())
        except (EOFError, zipfile.BadZipFile, gzip.BadGzipFile, zlib.error) as error:
            raise InputError(f"{path} is truncated or damaged: {error}") from error
        write_text(words_path, json.dumps(words))
    words = json.loads(words_path.read_bytes())
    return WordVectors(words, np.memmap(table_path, np.float32, "r").reshape(len(words), -1))


def _open_vector_file(path: Path) -> IO[bytes] | gzip.GzipFile:
    if path.suffix.lower() != ".zip":
        return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")
    with zipfile.ZipFile(path) as archive:
        members = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")]
        if len(members) != 1:
            raise InputError(f"{path} holds {len(members)} files ({', '.join(members[:5])}); unzip it and pass one")
        return archive.open(members[0])


def _parse_vectors(lines: Iterable[bytes], path: Path) -> Iterator[tuple[str, np.ndarray]]:
    size = 0
    expected_count = 0
    count = 0
    for line_number, line in enumerate(lines, 1):
        # As bytes, only ASCII white space separates: some words are Unicode spaces, and a few hold plain ones.
        fields = line.split()
        if not fields:
            continue
        try:
            if not size:
                first = fields[0].decode("utf-8-sig")
                if len(fields) == 2 and first.isdigit() and fields[1].isdigit():
                    expected_count = int(first)
                    size = int(fields[1])
                    continue
                size = len(fields) - 1
            if not 0 < size < len(fields):
                raise ValueError(f"it has {len(fields) - 1}")
            word = b" ".join(fields[:-size]).decode("utf-8-sig")
            vector = np.array(fields[-size:], np.float32)
            if not np.isfinite(vector).all():
                raise ValueError("one is not finite")
            if len(fields) > size + 1 and b"." in fields[-size - 1] and fields[-size - 1][-1:].isdigit():
                raise ValueError(f"it has {len(fields) - 1}")
        except ValueError as error:
            raise InputError(
                f"{path}, line {line_number}: expected a UTF-8 word and {size} numbers, but {error}"
            ) from None
        count += 1
        yield word, vector
    if count < max(expected_count, 1):
        raise InputError(
            f"{path} holds {count} vectors" + (f", but its first line says {expected_count}" if expected_count else "")
        )
