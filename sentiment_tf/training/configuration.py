"""Resolution of a user's explicit settings into a complete `RunConfig`. Nothing here imports TensorFlow."""

import difflib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from sentiment_tf.config.flags import read_preset
from sentiment_tf.config.schema import FIELDS, PER_DATASET_SETTINGS, ModelConfig, RunConfig, convert_setting
from sentiment_tf.errors import InputError, Setting
from sentiment_tf.model_format.metadata import MODEL_FILE, read_model_metadata, read_run_metadata
from sentiment_tf.paths import PATH_SETTINGS, is_local_path, resolve_model_directory, split_paths

TRAIN_KEYWORDS = (*FIELDS, "model_dir", "preset", "flagfile", "strategy")  # Of `sentiment_tf.train`, besides `data`.

# The model settings that fine-tuning may change. The shapes of the weights fix the others.
_ADJUSTABLE_MODEL_SETTINGS = (
    "survival_prob", "drop_leaves_only", "mend_text", "pooler", "aspect_head", "english_only", "whole_texts",
    "bfloat16", "text_rules",
)  # fmt: skip
# Fine-tuning defaults that differ between releases. A resumed run keeps the values that it started with.
_RELEASE_DEPENDENT_SETTINGS = ("least_count", "balance", "best_by", "min_dev_size", "min_epoch_steps")


def check_setting_names(names: Iterable[str]) -> None:
    for name in names:
        if name not in TRAIN_KEYWORDS:
            close_matches = difflib.get_close_matches(name, TRAIN_KEYWORDS, 1)
            hint = f"; did you mean {close_matches[0]!r}?" if close_matches else ""
            raise InputError(f"Unknown setting {name!r}{hint}")


def resolve_config(explicit_settings: Mapping[str, Any], model_directory: Path | None = None) -> RunConfig:
    """Return `explicit_settings` with absolute paths, and with the defaults of the starting model's preset.

    `explicit_settings["data"]` is a comma-separated string, or a list in which "" stands for an in-memory table.
    `model_directory` may hold the run to resume.
    """
    values = {name: convert_setting(name, value) for name, value in explicit_settings.items() if name != "data"}
    data = explicit_settings.get("data")
    if not data:
        raise InputError(t"Training needs {Setting('data')}")
    data_paths = split_paths(data) if isinstance(data, str) else data
    for name in filter(values.get, PATH_SETTINGS):
        if isinstance(values[name], tuple):
            values[name] = tuple(_resolve_path(name, path) for path in values[name])
        else:
            values[name] = _resolve_path(name, values[name])
    # The default learning_rate=0.01 is too high for pretrained weights, so `init_from` and `encoder` load presets.
    if values.get("init_from"):
        values = _add_fine_tuning_defaults(values, model_directory)
    elif values.get("encoder"):
        values = read_preset("transformer") | values
    _check_config(RunConfig.from_dict(data_paths, values))
    return RunConfig.from_dict([_resolve_path("data", path) for path in data_paths], values)


def _resolve_path(setting: str, value: str) -> str:
    if not is_local_path(setting, value):
        return value
    if not (path := Path(value).expanduser()).exists():
        raise InputError(t"{Setting(setting)}: {path} does not exist")
    return str(path.resolve())


def _add_fine_tuning_defaults(values: dict[str, Any], model_directory: Path | None) -> dict[str, Any]:
    source_config = read_model_metadata(resolve_model_directory(values["init_from"])).model_config
    if source_config.model_type.is_count_based:
        raise InputError(t"A naive Bayes model can't be fine-tuned; train it again without {Setting('init_from')}")
    defaults: dict[str, Any] = read_preset("transformer" if source_config.model_type.is_pretrained else "fine_tune")
    has_model = model_directory and (model_directory / MODEL_FILE).exists()
    stored_run = read_run_metadata(model_directory) if model_directory and has_model else None
    if stored_run and (stored_values := stored_run.settings.to_dict())["init_from"] == values["init_from"]:
        defaults |= {name: stored_values[name] for name in _RELEASE_DEPENDENT_SETTINGS}
        # An upgrade may have replaced the bundled model with one of another architecture since the run started.
        adjustable_values = {name: getattr(source_config, name) for name in _ADJUSTABLE_MODEL_SETTINGS}
        source_config = stored_run.settings.replace_values(**adjustable_values).model_config
    if "dev_fraction" in values:  # An explicit fraction is always held out.
        defaults["min_dev_size"] = 0
    return defaults | values | _inherit_model_settings(source_config, values)


def _inherit_model_settings(source_config: ModelConfig, values: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings of `source_config` with the adjustable ones of `values`. Any other conflict is an error."""
    inherited = dict(vars(source_config))
    for name in inherited.keys() & values.keys():
        value = values[name]
        is_unset = value in (0, "") and not isinstance(value, bool)
        is_same_cell = name == "cell" and value.endswith(f":{source_config.cell_class}")
        if name in _ADJUSTABLE_MODEL_SETTINGS or is_same_cell:
            inherited[name] = value
        elif not is_unset and value != inherited[name]:
            raise InputError(
                t"{Setting(name, value)} conflicts with the model to fine-tune, which has "
                t"{Setting(name, inherited[name])}; remove the setting"
            )
    return inherited


def _check_config(config: RunConfig) -> None:
    """Check the constraints between settings of different parts of `config`."""
    teacher_count = len(config.training_config.teacher)
    file_count = len(config.training_config.unlabelled)
    if teacher_count and not config.model_config.model_type.has_cell:
        raise InputError(t"{Setting('teacher')} needs a tree model; got {Setting('model', config.model_config.model)}")
    if file_count != teacher_count and (file_count or teacher_count > 1):
        raise InputError(
            t"{Setting('unlabelled')} needs one file for each {Setting('teacher')}; "
            t"got {file_count} for {teacher_count}"
        )
    for name in PER_DATASET_SETTINGS:
        config.training_config.broadcast_to_datasets(name, len(config.data))
