"""The data from which a model is built, excluding its weights."""

import dataclasses
from collections.abc import Callable
from typing import Any

import keras

from sentiment_tf.config.schema import ModelConfig
from sentiment_tf.data.label_scale import LabelScale
from sentiment_tf.layers.tree_cells import TreeCell
from sentiment_tf.model_format.assets import Assets, parse_vocabulary


@dataclasses.dataclass(frozen=True)
class ModelSpec:
    """The constructor argument of `Network` and `Parser`: configuration, label scale and assets."""

    model_config: ModelConfig
    scale: LabelScale
    assets: Assets
    is_quantized: bool = False  # Whether the embedding table is int8.
    temperature: float = 1.0  # The divisor of sentence and text logits, calibrated on dev.
    cell_factory: Callable[[], TreeCell] | None = None  # Creates a custom cell.
    parser: ModelSpec | None = None

    def load_vocabulary(self) -> list[str]:
        return parse_vocabulary(self.assets)

    def to_config(self) -> dict[str, Any]:
        """Return the JSON-compatible form that a `.keras` file stores."""
        return {
            "architecture": dataclasses.asdict(self.model_config),
            "scale": dataclasses.asdict(self.scale),
            "lexicon": {path: content.decode("latin-1") for path, content in self.assets.items()},
            "packed": self.is_quantized,
            "temperature": self.temperature,
            "cell": self.cell_factory and keras.saving.serialize_keras_object(self.cell_factory()),
            "parser": self.parser and self.parser.to_config(),
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> ModelSpec:
        return cls(
            model_config=ModelConfig(**config["architecture"]),
            scale=LabelScale.from_json(config["scale"]),
            assets={path: text.encode("latin-1") for path, text in config["lexicon"].items()},
            is_quantized=config["packed"],
            temperature=config["temperature"],
            cell_factory=config["cell"] and keras.saving.deserialize_keras_object(config["cell"]).create_instance,
            parser=config["parser"] and cls.from_config(config["parser"]),
        )
