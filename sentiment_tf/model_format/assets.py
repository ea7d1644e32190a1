"""The files that an embedder needs besides its weights: a vocabulary, or a transformer's configuration."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from sentiment_tf.errors import InputError
from sentiment_tf.io.files import open_atomic

type Assets = Mapping[str, bytes]  # File contents, by path relative to the model directory.

VOCABULARY_FILE = "vocabulary.json"
ENCODER_DIRECTORY = "encoder"
ASSET_PATTERNS = (VOCABULARY_FILE, f"{ENCODER_DIRECTORY}/**/*")


def read_assets(directory: Path) -> Assets:
    paths = (path for pattern in ASSET_PATTERNS for path in sorted(directory.glob(pattern)) if path.is_file())
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in paths}


def write_assets(directory: Path, assets: Assets) -> None:
    for relative_path, content in assets.items():
        path = directory / relative_path
        if directory.resolve() not in path.resolve().parents:
            raise InputError(f"The model's asset {relative_path!r} is outside the model directory")
        path.parent.mkdir(parents=True, exist_ok=True)
        with open_atomic(path) as file:
            file.write(content)


def serialize_vocabulary(entries: Sequence[str]) -> Assets:
    return {VOCABULARY_FILE: json.dumps(entries, ensure_ascii=False, separators=(",", ":")).encode()}


def parse_vocabulary(assets: Assets) -> list[str]:
    """Return the vocabulary's entries. Raise InputError unless they are a list of unique strings."""
    try:
        entries = json.loads(assets[VOCABULARY_FILE])
    except KeyError, ValueError:
        entries = None
    if not (isinstance(entries, list) and set(map(type, entries)) <= {str} and len(set(entries)) == len(entries)):
        raise InputError(f"The model's {VOCABULARY_FILE} is missing or damaged; restore it from a backup")
    return entries
