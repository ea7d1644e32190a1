"""Paths of the package's data files, and the built-in names that path settings accept."""

import os
from pathlib import Path

PACKAGE_DIRECTORY = Path(__file__).parent
BUNDLED_MODEL_DIRECTORY = PACKAGE_DIRECTORY / "bundled"
# A wheel installs the repository's flags/ as sentiment_tf/presets.
PRESET_DIRECTORY = (
    PACKAGE_DIRECTORY / "presets" if (PACKAGE_DIRECTORY / "presets").is_dir() else PACKAGE_DIRECTORY.parent / "flags"
)

BUNDLED_MODEL_NAME = "bundled"
# For each path setting, the value that names a built-in resource and not a file.
BUILT_IN_NAMES = {
    "data": "sst",
    "vectors": "glove.840B.300d",
    "init_from": BUNDLED_MODEL_NAME,
    "teacher": BUNDLED_MODEL_NAME,
    "parser": BUNDLED_MODEL_NAME,
}
PATH_SETTINGS = ("vectors", "names", "init_from", "teacher", "parser", "unlabelled", "encoder")


def is_local_path(setting: str, value: str) -> bool:
    """Return whether `value` is a local path, and not empty, a URL or the built-in name of `setting`."""
    return bool(value) and value != BUILT_IN_NAMES.get(setting) and "://" not in value


def resolve_model_directory(name: str | Path | None) -> Path:
    """Return the directory for `name`. None, "" and "bundled" select the bundled model."""
    if not name or name == BUNDLED_MODEL_NAME:
        return BUNDLED_MODEL_DIRECTORY
    return Path(name).expanduser()


def split_paths(value: str) -> list[str]:
    """Split `value` at commas, unless the whole string is an existing path."""
    if value and os.path.exists(os.path.expanduser(value)):
        return [value]
    return [path for path in value.split(",") if path]
