"""The model directory of a run: its lock, its status, and whether a configuration may resume it."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import filelock

from sentiment_tf.config.schema import PER_DATASET_SETTINGS, RunConfig, SettingValue
from sentiment_tf.data.labels import normalize_label
from sentiment_tf.errors import InputError, Message, Setting
from sentiment_tf.io.files import PARTIAL
from sentiment_tf.model_format import metadata
from sentiment_tf.paths import BUNDLED_MODEL_NAME

_LOCK_FILE = ".lock"
# The data determines the first two, and the data's checksum covers the encoding.
_UNCOMPARED_SETTINGS = {"aspect_head", "english_only", "encoding"}
# On by default, but off in models from before they existed.
_LEGACY_OFF_SETTINGS = ("mend_text", "whole_texts", "text_rules")


def resolve_output_directory(model_dir: str | Path) -> Path:
    """Return the directory that `train` writes for the setting `model_dir`."""
    if model_dir == BUNDLED_MODEL_NAME:
        raise InputError(
            t"{Setting('model_dir', model_dir)} would later load the bundled model and not this one; choose another "
            t"directory. To fine-tune the bundled model, pass {Setting('init_from', BUNDLED_MODEL_NAME)}"
        )
    return Path(model_dir).expanduser()


def check_run_compatible(model_directory: Path, config: RunConfig) -> None:
    """Raise InputError unless `model_directory` is empty or holds a run with the same `config`.

    `epochs` may increase if `schedule` is "constant".
    """
    if not (model_directory / metadata.MODEL_FILE).exists():
        paths = model_directory.iterdir() if model_directory.exists() else ()
        if any(path.name != _LOCK_FILE and path.suffix != PARTIAL for path in paths):
            raise InputError(
                t"{model_directory} holds other files; pass a new or empty directory as {Setting('model_dir')}"
            )
    elif stored_run := metadata.read_run_metadata(model_directory):
        if differences := _find_differences(stored_run.settings, get_resume_config(model_directory, config)):
            description = differences[0]
            for difference in differences[1:]:
                description = t"{description}; {difference}"
            raise _create_conflict_error(model_directory, description)
        has_state = (model_directory / metadata.STATE_FILE).exists()
        if is_finished(model_directory) and not (has_state or has_completed_epochs(model_directory, config)):
            raise _create_conflict_error(model_directory, "a finished model and no state to resume from")
    elif (model_directory / metadata.WEIGHTS_FILE).exists():
        raise _create_conflict_error(model_directory, "a model and no record of its training")


def check_data_unchanged(model_directory: Path, data_checksum: int, class_names: Sequence[str]) -> None:
    """Raise InputError if `model_directory` holds a run with another `data_checksum` or other `class_names`.

    The checksum covers class indices, which stay the same if the labels are renamed, or swapped and then reordered.
    """
    if not (model_directory / metadata.MODEL_FILE).exists():
        return
    if not (stored_run := metadata.read_run_metadata(model_directory)):
        return
    stored_names = metadata.read_model_metadata(model_directory).scale.names
    if list(map(normalize_label, stored_names)) != list(map(normalize_label, class_names)):
        description = f"other data (the classes {', '.join(stored_names)}, not {', '.join(class_names)})"
        raise _create_conflict_error(model_directory, description)
    if data_checksum != stored_run.checksum:
        raise _create_conflict_error(model_directory, "other data")


def _create_conflict_error(model_directory: Path, description: Message) -> InputError:
    return InputError(
        t"{model_directory} holds a run with {description}. It is unchanged; pass another {Setting('model_dir')}"
    )


def _find_differences(stored_config: RunConfig, config: RunConfig) -> list[Message]:
    stored_values = stored_config.to_dict()
    values = config.to_dict()
    ignored = _UNCOMPARED_SETTINGS | {name for name in ("embedding_size", "hidden_size") if not values[name]}
    if not values["hidden_size"] and stored_values["hidden_size"] != stored_values["embedding_size"]:
        ignored.remove("hidden_size")
    if stored_config.model_config.cell_class == config.model_config.cell_class:
        ignored.add("cell")
    if values["schedule"] == "constant" and values["epochs"] > stored_values["epochs"]:
        ignored.add("epochs")
    return [
        t"{Setting(name, stored_values[name])}, not {Setting(name, value)}"
        for name, value in values.items()
        if name not in ignored and not _is_same_value(name, stored_values[name], value)
    ]


def _is_same_value(name: str, stored_value: SettingValue, value: SettingValue) -> bool:
    if name in PER_DATASET_SETTINGS and isinstance(value, tuple):  # Format 3 stored six significant digits.
        return stored_value in (value, tuple(float(f"{element:g}") for element in value))
    return stored_value == value


def get_resume_config(model_directory: Path, config: RunConfig) -> RunConfig:
    """Return `config`, with each of _LEGACY_OFF_SETTINGS off if the run in `model_directory` started without it."""
    if not (model_directory / metadata.MODEL_FILE).exists():
        return config
    stored_config = metadata.read_model_metadata(model_directory).model_config
    return config.replace_values(**{name: False for name in _LEGACY_OFF_SETTINGS if not getattr(stored_config, name)})


def has_completed_epochs(model_directory: Path, config: RunConfig) -> bool:
    """Return whether `model_directory` holds a finished run with the `epochs` of `config`."""
    stored_run = metadata.read_run_metadata(model_directory) if is_finished(model_directory) else None
    return stored_run is not None and stored_run.settings.training_config.epochs == config.training_config.epochs


def is_finished(model_directory: Path) -> bool:
    path = model_directory / metadata.METRICS_FILE
    return path.exists() and bool(metadata.read_json(path)["finished"])


def mark_unfinished(model_directory: Path) -> None:
    """Clear `finished` before a run trains more epochs, so that a killed run is not mistaken for a complete one."""
    if is_finished(model_directory):
        path = model_directory / metadata.METRICS_FILE
        metadata.write_json(path, metadata.read_json(path) | {"finished": False})


@contextlib.contextmanager
def lock_directory(model_directory: Path, blocking: bool = False) -> Iterator[None]:
    """Create and lock `model_directory`, and delete the temporary files that a killed run left in it."""
    model_directory.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(model_directory / _LOCK_FILE).acquire(blocking=blocking)
    except filelock.Timeout:
        raise InputError(
            t"Another run is training into {model_directory}; wait for it, or pass another {Setting('model_dir')}"
        ) from None
    with lock:
        for temporary_path in model_directory.rglob(f"*{PARTIAL}"):
            temporary_path.unlink()
        yield
