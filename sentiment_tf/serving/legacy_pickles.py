"""Migration of models pickled by the release of model format 3, which refer to classes that have since moved.

Such a pickle first looks up `serving.model._restored`. That lookup registers placeholder modules, in which the
unpickler then finds the old classes. Newer pickles hold plain data, and name only `serving.model.restore_model`.
"""

import sys
import types
from collections.abc import Callable

from sentiment_tf.models.weights import WeightArrays

_LEGACY_CLASSES = {
    "sentiment_tf.models.blueprint": "Blueprint",
    "sentiment_tf.settings": "Architecture",
    "sentiment_tf.data.scale": "LabelScale",
}


class _LegacyRecord:
    """Receives the fields of an old dataclass as attributes. Those annotated here are `Blueprint`'s."""

    architecture: _LegacyRecord
    scale: _LegacyRecord
    lexicon: dict[str, bytes]
    packed: bool
    temperature: float
    make_cell: object
    parser: _LegacyRecord | None


def create_legacy_restorer[Model](restore_model: Callable[..., Model]) -> Callable[..., Model]:
    """Register the placeholder modules, and return a function with the signature of the old `_restored`."""
    for module_name, class_name in _LEGACY_CLASSES.items():
        module = sys.modules.setdefault(module_name, types.ModuleType(module_name))
        setattr(module, class_name, _LegacyRecord)

    def restore_legacy_model(
        blueprint: _LegacyRecord, arrays: WeightArrays, parser_arrays: WeightArrays, _source: str
    ) -> Model:
        return restore_model(_convert_blueprint(blueprint), blueprint.make_cell, arrays, parser_arrays)

    return restore_legacy_model


def _convert_blueprint(blueprint: _LegacyRecord) -> dict[str, object]:
    """Return the config that a `.keras` file of the same release holds, which `ModelSpec.from_config` migrates."""
    return {
        "architecture": vars(blueprint.architecture),
        "scale": vars(blueprint.scale),
        "lexicon": {name: data.decode("latin-1") for name, data in blueprint.lexicon.items()},
        "packed": blueprint.packed,
        "temperature": blueprint.temperature,
        "cell": None,
        "parser": blueprint.parser and _convert_blueprint(blueprint.parser),
    }
