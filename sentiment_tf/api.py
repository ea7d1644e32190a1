"""`load` and `train`. Each imports TensorFlow when it is called."""

import contextlib
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeGuard

from sentiment_tf.errors import InputError
from sentiment_tf.paths import resolve_model_directory
from sentiment_tf.runtime import check_fork_safety

if TYPE_CHECKING:
    from sentiment_tf.models.custom_cell import CellArgument
    from sentiment_tf.serving.model import SentimentModel


def load(model_dir: str | Path | None = None, cell: CellArgument = None, english_only: bool = True) -> SentimentModel:
    """Return the model in `model_dir`, or the bundled model. Raises `InputError` if the directory is invalid.

    A model with a custom cell needs `cell`: a class, an instance or `module:Class`.
    `english_only=False` turns off the model's language check, if it has one.
    """
    from sentiment_tf.serving.model import SentimentModel

    return SentimentModel.from_directory(resolve_model_directory(model_dir), cell, english_only)


def train(data: object = None, model_dir: str | Path | None = None, **settings: Any) -> SentimentModel:
    """Train a model, or resume the run in `model_dir`, and return what `load` would.

    `data` is a path, a data frame or `(texts, labels)`, or a list of those. Each flag of the `train` command is a
    keyword with the same default, and None selects the default. The global random generators keep their states.
    """
    check_fork_safety()
    from sentiment_tf.training.seeding import preserve_random_state

    with preserve_random_state(), contextlib.ExitStack() as stack:
        from sentiment_tf.training.configuration import check_setting_names, resolve_config
        from sentiment_tf.training.run_directory import resolve_output_directory

        check_setting_names(settings)
        model_directory = resolve_output_directory(model_dir or stack.enter_context(tempfile.TemporaryDirectory()))
        keywords = {name: value for name, value in settings.items() if value is not None}
        strategy_name = keywords.pop("strategy", "default")
        explicit_settings = _expand_flagfiles(keywords)
        cell = explicit_settings.get("cell")
        if cell and not isinstance(cell, str):
            explicit_settings = _describe_cell(cell, explicit_settings)
        datasets = data if _is_dataset_list(data) else [data]
        if isinstance(data, str):
            explicit_settings["data"] = data
        elif data is not None:
            explicit_settings["data"] = [_get_path(dataset) for dataset in datasets]
        config = resolve_config(explicit_settings, model_directory)
        if config.model_config.model_type.is_parser:
            raise InputError("A parser predicts no sentiment, so `train` can't return it; use the train command")
        from sentiment_tf.training.trainer import train_model

        sources = [path or datasets[index] for index, path in enumerate(config.data)]
        train_model(config, sources, model_directory, cell, strategy_name)
        return load(model_directory, cell)


def _expand_flagfiles(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings of the keyword `preset`, overridden by those of `flagfile` and then by the other keywords."""
    from sentiment_tf.config.flags import parse_settings, read_preset

    settings = dict(keywords)
    if flagfile := settings.pop("flagfile", None):
        settings = parse_settings(f"--flagfile={flagfile}") | settings
    if preset := settings.pop("preset", None):
        settings = read_preset(preset) | settings
    return settings


def _describe_cell(cell: CellArgument, settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return `settings` with the name of a cell class or instance, and an instance's size."""
    from sentiment_tf.layers.tree_cells import TreeCell
    from sentiment_tf.models.custom_cell import get_qualified_name

    instance: object = cell  # mypy can't exclude `type[TreeCell]`, because the Keras base class is untyped.
    defaults = {"hidden_size": instance.units} if isinstance(instance, TreeCell) else {}
    return {**defaults, **settings, "cell": get_qualified_name(cell)}


def _get_path(dataset: object) -> str:
    """Return the path of `dataset`, or "" if it is in memory."""
    return os.fspath(dataset) if isinstance(dataset, str | os.PathLike) else ""


def _is_dataset_list(data: object) -> TypeGuard[list[object]]:
    """Return whether `data` is a list of data sets, and not a list of rows or `[texts, labels]`."""
    if not (isinstance(data, list) and data):
        return False
    first_element = data[0]
    if isinstance(first_element, tuple):
        return len(first_element) == 2 and not isinstance(first_element[0], str)
    return isinstance(first_element, str | os.PathLike) or hasattr(type(first_element), "columns")
