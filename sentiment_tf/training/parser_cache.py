"""Reuse of a traced text parser between the runs of one process, such as the folds of a cross-validation."""

import dataclasses
import functools
import hashlib
from pathlib import Path

from sentiment_tf.inference.preprocessing import TextParser
from sentiment_tf.models.serialization import load_parser


@dataclasses.dataclass(frozen=True)
class _ParserKey:
    """Compares by content, because every model directory has its own copy of its parser."""

    directory: Path = dataclasses.field(compare=False)
    file_digests: tuple[bytes, ...]


def load_text_parser(directory: Path, normalize_text: bool = True, text_rules: bool = False) -> TextParser:
    """Return a `TextParser` for the parser in `directory`. Tracing a new one takes about two seconds."""
    paths = sorted(path for path in directory.iterdir() if path.is_file())
    key = _ParserKey(directory, tuple(hashlib.sha256(path.read_bytes()).digest() for path in paths))
    return _create_text_parser(key, normalize_text, text_rules)


@functools.lru_cache(maxsize=3)
def _create_text_parser(key: _ParserKey, normalize_text: bool, text_rules: bool) -> TextParser:
    return TextParser(load_parser(key.directory), normalize_text, text_rules)
