"""The model types and their traits. Code tests a trait, never a type's name. `models.builders` builds each type."""

from typing import NamedTuple


class ModelType(NamedTuple):
    has_cell: bool = False  # It runs a tree cell, which `cell` may replace.
    uses_trees: bool = False  # If not, each labelled phrase becomes a separate training example.
    supports_stochastic_depth: bool = False
    is_count_based: bool = False  # Its weights are fitted from counts, not by gradient descent.
    is_pretrained: bool = False  # It is initialized from `encoder`, and benefits from intra-op threads.
    is_parser: bool = False  # It predicts trees, not sentiment.


_TREE_MODEL = ModelType(has_cell=True, uses_trees=True, supports_stochastic_depth=True)
MODEL_TYPES = {
    "naive_bayes": ModelType(is_count_based=True),
    "rnn": ModelType(supports_stochastic_depth=True),
    "gru": ModelType(supports_stochastic_depth=True),
    "recursive": _TREE_MODEL,
    "tree_gru": _TREE_MODEL,
    "tree_bigru": _TREE_MODEL,
    "tree_lstm": _TREE_MODEL,
    "transformer": ModelType(uses_trees=True, is_pretrained=True),
    "parser": ModelType(uses_trees=True, is_parser=True),
}
PRETRAINED_MODEL_TYPE = next(name for name, model_type in MODEL_TYPES.items() if model_type.is_pretrained)
