"""The file names of a model directory, and the contents of `model.json` and `run.json`."""

import contextlib
import dataclasses
import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from sentiment_tf.config.schema import ModelConfig, RunConfig
from sentiment_tf.data.label_scale import LabelScale
from sentiment_tf.errors import InputError
from sentiment_tf.io.files import write_text
from sentiment_tf.model_format import migration

FORMAT_VERSION = 4

MODEL_FILE = "model.json"
RUN_FILE = "run.json"
FLAGFILE = "config.flags"
WEIGHTS_FILE = "weights.npz"
STATE_FILE = "state.npz"
METRICS_FILE = "metrics.json"
LOG_DIRECTORY = "logs"
PARSER_DIRECTORY = "parser"


class ModelMetadata(NamedTuple):
    """The contents of `model.json`, which prediction needs."""

    model_config: ModelConfig
    scale: LabelScale
    temperature: float = 1.0


class RunMetadata(NamedTuple):
    """The contents of `run.json`. An absent setting has its default, so adding one needs no new format."""

    settings: RunConfig
    checksum: int  # Of the training data.


def write_model_metadata(directory: Path, model_metadata: ModelMetadata) -> None:
    fields = {
        "format": FORMAT_VERSION,
        "architecture": dataclasses.asdict(model_metadata.model_config),
        "scale": dataclasses.asdict(model_metadata.scale),
        "temperature": model_metadata.temperature,
    }
    write_json(directory / MODEL_FILE, fields)


def set_temperature(directory: Path, temperature: float) -> None:
    write_model_metadata(directory, read_model_metadata(directory)._replace(temperature=temperature))


def read_model_metadata(directory: Path) -> ModelMetadata:
    """Return the contents of `model.json`, migrated to `FORMAT_VERSION`."""
    path = directory / MODEL_FILE
    if not path.is_file():
        raise InputError(f"{directory} is not a model directory: it has no {MODEL_FILE}")
    fields = read_json(path)
    with _wrap_parse_errors(path):
        version = fields["format"]
        if version <= FORMAT_VERSION:
            fields = migration.migrate_model_metadata(fields)
            temperature = float(fields["temperature"])
            if not 0 < temperature < math.inf:
                raise ValueError(f"temperature must be positive and finite; got {temperature}")
            model_config = ModelConfig(**fields["architecture"])
            return ModelMetadata(model_config, LabelScale.from_json(fields["scale"]), temperature)
    raise InputError(
        f"{directory} has format {version}, but this release reads up to {FORMAT_VERSION}; upgrade sentiment_tf"
    )


def write_run_metadata(directory: Path, run_metadata: RunMetadata) -> None:
    settings, checksum = run_metadata
    write_json(directory / RUN_FILE, {"data": settings.data, "settings": settings.to_dict(), "checksum": checksum})
    write_text(directory / FLAGFILE, settings.to_flagfile())


def read_run_metadata(directory: Path) -> RunMetadata | None:
    """Return the settings of the run that trained the model, or None if `directory` does not record them."""
    model_config = read_model_metadata(directory).model_config
    path = directory / RUN_FILE
    model_fields = read_json(directory / MODEL_FILE)
    fields = read_json(path) if path.exists() else None
    with _wrap_parse_errors(path):
        if fields is None and (fields := migration.extract_run_metadata(model_fields)) is None:
            return None
        settings = RunConfig.from_dict(fields["data"], fields["settings"] | dataclasses.asdict(model_config))
        return RunMetadata(settings, fields["checksum"])


@contextlib.contextmanager
def _wrap_parse_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged ({error}); restore it from a backup") from error


def write_json(path: Path, value: object) -> None:
    write_text(path, json.dumps(value, indent=1) + "\n")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is truncated or damaged; restore it from a backup") from error
