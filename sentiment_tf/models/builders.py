"""The builder of each model type's layers. A new type needs an entry here and in `config/model_types.py`."""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

from sentiment_tf.config.schema import ModelConfig
from sentiment_tf.errors import InputError, Setting
from sentiment_tf.layers.aspect_heads import AspectHead, LinearAspects, TreeAspects
from sentiment_tf.layers.attention import StructuralAttention
from sentiment_tf.layers.base import Layer
from sentiment_tf.layers.embedders import Embedder, WordEmbedder
from sentiment_tf.layers.encoders import Encoder, SequenceEncoder, TreeEncoder
from sentiment_tf.layers.leaf_context import LeafContext
from sentiment_tf.layers.sequence_cells import GRUCell, RNNCell, SequenceCell
from sentiment_tf.layers.sequence_rnn import SequenceRNN
from sentiment_tf.layers.tree_cells import RecursiveCell, TreeCell, TreeGRUCell, TreeLSTMCell
from sentiment_tf.layers.tree_rnn import TreeRNN
from sentiment_tf.models.naive_bayes import ClassPrior, SumEncoder
from sentiment_tf.models.spec import ModelSpec
from sentiment_tf.models.transformer import SubwordEmbedder, TransformerEncoder, build_backbone
from sentiment_tf.text.fuzzy_vocabulary import FuzzyVocabulary
from sentiment_tf.text.vocabulary import Vocabulary


class ModelComponents(NamedTuple):
    """The layers that depend on the model type."""

    embedder: Embedder
    encoder: Encoder
    head: Layer | None = None  # By default a projection of the encoder's states.
    aspect_head: AspectHead | None = None


def create_vocabulary(entries: Sequence[str], model_config: ModelConfig) -> Vocabulary:
    if model_config.embedder == "pieces":
        return FuzzyVocabulary(entries, model_config.lowercase)
    return Vocabulary(entries, model_config.lowercase, not model_config.model_type.is_count_based)


def build_word_embedder(model_spec: ModelSpec) -> WordEmbedder:
    entries = model_spec.load_vocabulary()
    vocabulary = create_vocabulary(entries, model_spec.model_config)
    return WordEmbedder(vocabulary, len(entries), model_spec.model_config.embedding_size, model_spec.is_quantized)


def _build_naive_bayes(model_spec: ModelSpec) -> ModelComponents:
    class_count = len(model_spec.scale)
    return ModelComponents(build_word_embedder(model_spec), SumEncoder(class_count), ClassPrior(class_count))


def _build_sequence_model(model_spec: ModelSpec, cell: SequenceCell) -> ModelComponents:
    embedder = build_word_embedder(model_spec)
    rnn = SequenceRNN(cell)
    rnn.build([embedder.embedding_size])
    return ModelComponents(embedder, SequenceEncoder(rnn, model_spec.model_config.survival_prob))


def _build_rnn(model_spec: ModelSpec) -> ModelComponents:
    model_config = model_spec.model_config
    return _build_sequence_model(model_spec, RNNCell(model_config.hidden_size, model_config.activation))


def _build_gru(model_spec: ModelSpec) -> ModelComponents:
    return _build_sequence_model(model_spec, GRUCell(model_spec.model_config.hidden_size))


def _build_tree_model(
    model_spec: ModelSpec, default_cell: type[TreeCell], bidirectional: bool = False
) -> ModelComponents:
    model_config = model_spec.model_config
    embedder = build_word_embedder(model_spec)
    cell = model_spec.cell_factory() if model_spec.cell_factory else default_cell(model_config.hidden_size)
    rnn = TreeRNN(cell, bidirectional)
    rnn.build([embedder.embedding_size])
    attention = None
    if model_config.attention:
        attention = StructuralAttention(model_config.attention_size or cell.units)
        attention.build([rnn.output_size])
    context = LeafContext(cell.state_size, model_config.context_size) if model_config.context_size else None
    encoder = TreeEncoder(rnn, attention, context, model_config.survival_prob, model_config.drop_leaves_only)
    aspect_head = TreeAspects(encoder.output_size, embedder.embedding_size) if model_config.aspect_head else None
    return ModelComponents(embedder, encoder, aspect_head=aspect_head)


def _build_recursive_net(model_spec: ModelSpec) -> ModelComponents:
    model_config = model_spec.model_config
    if model_config.hidden_size != model_config.embedding_size and not model_spec.cell_factory:
        raise InputError(
            t"A recursive net's leaf state is its word vector, so {Setting('hidden_size')} must be "
            t"{model_config.embedding_size}; got {model_config.hidden_size}"
        )
    return _build_tree_model(model_spec, RecursiveCell)


def _build_transformer(model_spec: ModelSpec) -> ModelComponents:
    model_config = model_spec.model_config
    backbone, tokenizer = build_backbone(model_spec)
    return ModelComponents(
        SubwordEmbedder(tokenizer, model_config.lowercase),
        TransformerEncoder(backbone, tokenizer.start_token_id, tokenizer.end_token_id, model_config.whole_texts),
        aspect_head=LinearAspects(backbone.hidden_dim) if model_config.aspect_head else None,
    )


COMPONENT_BUILDERS: dict[str, Callable[[ModelSpec], ModelComponents]] = {
    "naive_bayes": _build_naive_bayes,
    "rnn": _build_rnn,
    "gru": _build_gru,
    "recursive": _build_recursive_net,
    "tree_gru": functools.partial(_build_tree_model, default_cell=TreeGRUCell),
    "tree_bigru": functools.partial(_build_tree_model, default_cell=TreeGRUCell, bidirectional=True),
    "tree_lstm": functools.partial(_build_tree_model, default_cell=TreeLSTMCell),
    "transformer": _build_transformer,
}
