"""Migrations from earlier model formats to the current one. Each runs in memory and modifies no file.

Formats 1 and 2 store all settings in `model.json` under `config`, and have other names for some weights.
Format 3 lacks the architecture settings in `_FORMAT_4_SETTINGS`.
"""

import dataclasses
from typing import Any

import numpy as np

from sentiment_tf.config.schema import ModelConfig, build_config
from sentiment_tf.data.label_scale import LabelScale

type JsonObject = dict[str, Any]

# The architecture settings that each format added, with the values that reproduce earlier models' behaviour.
_FORMAT_3_SETTINGS = {"mend_text": False, "whole_texts": False}
_FORMAT_4_SETTINGS = {"text_rules": False, "context_size": 0}

# No current weight name starts with one of the old prefixes, so `migrate_weights` is idempotent.
_RENAMED_WEIGHT_PREFIXES = {
    "embedding.table/scale": "embedder.scales",
    "embedding.": "embedder.",
    "encoder.cell.": "encoder.rnn.cell.",
    "encoder.downward.": "encoder.rnn.downward.",
    "attention.": "encoder.attention.",
    "backbone.": "encoder.backbone.",
    "phrase.": "encoder.phrase.",
    "log_prior": "head.bias",
}


def migrate_model_metadata(fields: JsonObject) -> JsonObject:
    """Return the `architecture`, `scale` and `temperature` of a `model.json` of any format, in the current format."""
    version = fields["format"]
    if version < 3:
        fields = _split_format_2_config(fields)
    if version < 4:
        fields = fields | {"architecture": fields["architecture"] | _FORMAT_4_SETTINGS}
    return fields


def _split_format_2_config(fields: JsonObject) -> JsonObject:
    class_names = tuple(fields["classes"])
    scale = LabelScale(class_names, neutral=class_names.index("neutral") if "neutral" in class_names else None)
    return {
        "architecture": dataclasses.asdict(build_config(ModelConfig, fields["config"] | _FORMAT_3_SETTINGS)),
        "scale": dataclasses.asdict(scale),
        "temperature": fields["temperature"],
    }


def extract_run_metadata(model_fields: JsonObject) -> JsonObject | None:
    """Return the contents of `run.json` from a `model.json` of format 1 or 2, or None for a later format."""
    if model_fields["format"] >= 3:
        return None
    config = model_fields["config"]
    return {"data": [config["data"]], "settings": config, "checksum": model_fields["data_checksum"]}


def migrate_weights(arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Return `arrays` under the current weight names."""
    return {_migrate_weight_name(name): values for name, values in arrays.items()}


def _migrate_weight_name(name: str) -> str:
    for old_prefix, new_prefix in _RENAMED_WEIGHT_PREFIXES.items():
        if name.startswith(old_prefix):
            return new_prefix + name.removeprefix(old_prefix)
    return name


def migrate_checkpoint(arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Return `state.npz` in the current format. Formats 1 and 2 store the table's first rows, without `rows`."""
    return {"rows": np.arange(len(arrays.get("embedding.table", ()))), **migrate_weights(arrays)}
