"""The layers of a model that encodes each text with a pretrained transformer and pools token states over spans."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

import keras
import tensorflow as tf

from sentiment_tf.errors import InputError, format_install_command
from sentiment_tf.layers.base import build_projection
from sentiment_tf.layers.embedders import Embedder
from sentiment_tf.layers.encoders import Encoder, Encoding, SentenceBatch, TokenFeatureLookup
from sentiment_tf.model_format.assets import ENCODER_DIRECTORY, Assets, read_assets, write_assets
from sentiment_tf.models.spec import ModelSpec
from sentiment_tf.models.weights import WeightArrays
from sentiment_tf.ops.random import RandomState, apply_dropout
from sentiment_tf.ops.spans import cumulative_count, expand_ranges, find_true_indices, sum_spans
from sentiment_tf.text.vocabulary import TokenIds, normalize_tokens

_BACKBONE_PREFIX = "encoder.backbone."  # Of the backbone's weight names.
_PHRASE_SIZE = 256
_MAX_SUBWORDS_PER_TOKEN = 12
_NEW_LAYER_RATE_MULTIPLIER = 20.0  # New layers need a higher learning rate than pretrained weights.


def _apply_gelu(values: tf.Tensor) -> tf.Tensor:
    """Apply the exact GELU. TensorFlow's own uses `erfc`, which takes a third of the encoder's time on a CPU."""
    float_values = tf.cast(values, tf.float32)
    return tf.cast(float_values * (tf.math.erf(float_values * 0.5**0.5) + 1.0) * 0.5, values.dtype)


@contextlib.contextmanager
def _import_keras_hub(preset: str) -> Iterator[ModuleType]:
    """Yield `keras_hub`, and translate the errors of loading `preset` to InputError."""
    try:
        import keras_hub
    except ImportError as error:
        if not (isinstance(error, ModuleNotFoundError) and error.name == "keras_hub"):
            raise InputError(f"KerasHub is installed, but importing it failed: {error}") from error
        raise InputError(f"A transformer needs KerasHub: {format_install_command('transformer')}") from error
    try:
        yield keras_hub
    except (ValueError, OSError, AttributeError) as error:
        cause = error.__cause__ or error  # KerasHub wraps the hub's errors.
        raise InputError(f"KerasHub can't load {preset} as an encoder: {' '.join(str(cause).split())}") from error


def load_pretrained_encoder(preset: str) -> tuple[Assets, WeightArrays]:
    """Return the configuration and tokenizer files, and the weights, of a KerasHub `preset`."""
    with _import_keras_hub(preset) as keras_hub, tempfile.TemporaryDirectory() as temporary_directory:
        from keras_hub.src.utils import preset_utils

        preset_utils.get_file(preset, "config.json")  # `from_preset` would hide the cause of a failed download.
        preset_directory = f"{temporary_directory}/{ENCODER_DIRECTORY}"
        backbone = keras_hub.models.Backbone.from_preset(preset, dtype="float32")
        keras_hub.tokenizers.Tokenizer.from_preset(preset).save_to_preset(preset_directory)
        saver = preset_utils.KerasPresetSaver(preset_directory)  # The public method also writes the weights.
        saver._save_serialized_object(backbone, config_file="config.json")
        saver._save_metadata(backbone)
        weights = {f"{_BACKBONE_PREFIX}{index}": weight.numpy() for index, weight in enumerate(backbone.weights)}
        return read_assets(Path(temporary_directory)), weights


def build_backbone(model_spec: ModelSpec) -> tuple[keras.Model, keras.Layer]:
    """Return the untrained backbone and the tokenizer that `model_spec.assets` describe."""
    model_config = model_spec.model_config
    with _import_keras_hub(model_config.encoder) as keras_hub, tempfile.TemporaryDirectory() as temporary_directory:
        write_assets(Path(temporary_directory), model_spec.assets)
        preset_directory = f"{temporary_directory}/{ENCODER_DIRECTORY}"
        dtype = "mixed_bfloat16" if model_config.bfloat16 else "float32"
        backbone = keras_hub.models.Backbone.from_preset(preset_directory, load_weights=False, dtype=dtype)
        tokenizer = keras_hub.tokenizers.Tokenizer.from_preset(preset_directory)
        _ = tokenizer.start_token_id, tokenizer.end_token_id  # AttributeError unless the preset is BERT-style.
    return backbone, tokenizer


class SubwordEmbedder(Embedder):
    """Splits tokens into the backbone's subwords. The backbone embeds them, so `embed_ids` is the identity."""

    def __init__(self, tokenizer: keras.Layer, lowercase: bool) -> None:
        super().__init__()
        self.tokenizer = tokenizer
        self._lowercase = lowercase
        # In eager mode a KerasHub tokenizer returns Python lists.
        self._traced_split_tokens = tf.function(self._split_tokens, [tf.TensorSpec([None], tf.string)], autograph=False)
        self.built = True

    def lookup_tokens(
        self, unique_tokens: tf.Tensor, inverse_indices: tf.Tensor, sentence_starts: tf.Tensor
    ) -> TokenIds:
        return TokenIds(self._traced_split_tokens(unique_tokens), inverse_indices)

    def embed_ids(self, ids: tf.Tensor, training: bool = False) -> tf.Tensor:
        return ids

    def get_lookup_tables(self) -> list[object]:
        return [self.tokenizer]

    def _split_tokens(self, tokens: tf.Tensor) -> tf.Tensor:
        """Return `[tokens, subwords]` ids plus one, padded with zeros. Tokens get the leading space of running text."""
        tokens = tf.strings.regex_replace(normalize_tokens(tokens, self._lowercase), "^(``|'')$", '"')
        is_attached = tf.strings.regex_full_match(tokens, r"[.,!?;:%)]+|'(s|re|ve|ll|d|m)")
        subword_ids = self.tokenizer(tf.where(is_attached, tokens, " " + tokens))[:, :_MAX_SUBWORDS_PER_TOKEN]
        return (tf.cast(subword_ids, tf.int32) + 1).to_tensor()


class TransformerEncoder(Encoder):
    """A span's state is `GELU(A mean + B first + C last)` over its tokens' states. `phrase` is `[A, B, C]`."""

    output_size = _PHRASE_SIZE

    def __init__(self, backbone: keras.Model, start_token_id: int, end_token_id: int, whole_texts: bool) -> None:
        super().__init__()
        self.backbone = backbone
        self.needs_whole_texts = whole_texts
        self._start_token_id = start_token_id
        self._end_token_id = end_token_id
        self._window_size = backbone.max_sequence_length - 2
        for layer in backbone._flatten_layers():
            if isinstance(layer, keras.layers.Dense) and layer.activation is keras.activations.gelu:
                layer.activation = _apply_gelu
        self.phrase = build_projection(backbone.hidden_dim, 3 * _PHRASE_SIZE)
        self.built = True

    def get_learning_rate_multiplier(self, weight_name: str, frozen_layers: int) -> float:
        if not weight_name.startswith(_BACKBONE_PREFIX):
            return _NEW_LAYER_RATE_MULTIPLIER
        if not frozen_layers:
            return 1.0
        trainable_layers = self.backbone.transformer_layers[frozen_layers:]
        trainable_ids = {id(weight) for layer in trainable_layers for weight in layer.weights}
        return float(id(self.backbone.weights[int(weight_name.removeprefix(_BACKBONE_PREFIX))]) in trainable_ids)

    def encode_sentences(
        self, lookup_features: TokenFeatureLookup, sentences: SentenceBatch, random_state: RandomState | None
    ) -> Encoding:
        sequence_spans = tf.gather(sentences.spans, sentences.root_indices)
        if self.needs_whole_texts:
            padded_indices = tf.pad(sentences.text_indices, [[1, 1]], constant_values=-1)
            first_sentences = find_true_indices(sentences.text_indices != padded_indices[:-2])
            last_sentences = find_true_indices(sentences.text_indices != padded_indices[2:])
            text_starts = tf.gather(sequence_spans[:, 0], first_sentences)
            sequence_spans = tf.stack([text_starts, tf.gather(sequence_spans[:, 1], last_sentences)], 1)
        ids = lookup_features(tf.range(sentences.count_tokens()))
        token_states = self._encode_tokens(ids, sequence_spans, random_state)
        mean_terms, first_terms, last_terms = tf.split(self.phrase(token_states), 3, axis=1)
        starts, ends = tf.unstack(sentences.spans, 2, axis=1)
        sums = tf.cast(sum_spans(mean_terms, sentences.spans), tf.float32)
        means = sums / tf.cast(ends - starts, tf.float32)[:, None]
        states = _apply_gelu(means + tf.gather(first_terms, starts) + tf.gather(last_terms, ends - 1))
        encoding = Encoding.from_node_states(apply_dropout(states, random_state), sentences.root_indices)
        return encoding._replace(token_states=token_states)

    def _encode_tokens(self, ids: tf.Tensor, sequence_spans: tf.Tensor, random_state: RandomState | None) -> tf.Tensor:
        """Return the `[tokens, size]` mean subword states of `[tokens, subwords]` ids.

        Each of the `[sequences, 2]` token spans is one input of the backbone, or several if it exceeds the window.
        """
        subword_indices = tf.cast(tf.where(ids > 0), tf.int32)
        subword_ids = tf.gather_nd(ids, subword_indices) - 1
        token_indices = subword_indices[:, 0]
        starts, ends = tf.unstack(sequence_spans, 2, axis=1)
        subword_counts = tf.searchsorted(token_indices, ends) - tf.searchsorted(token_indices, starts)
        columns = expand_ranges(tf.zeros_like(subword_counts), subword_counts)[0] % self._window_size + 1
        rows = cumulative_count(columns == 1) - 1
        input_indices = tf.stack([rows, columns], 1)
        end_columns = tf.math.segment_max(columns, rows)[:, None] + 1
        # Rounding the width up to a multiple of 4 lets oneDNN reuse its compiled kernels.
        width = tf.minimum((tf.maximum(tf.reduce_max(end_columns), 1) + 4) // 4 * 4, self._window_size + 2)
        all_columns = tf.range(width)[None]
        token_ids = tf.scatter_nd(input_indices, subword_ids, [tf.shape(end_columns)[0], width])
        token_ids = tf.where(all_columns == end_columns, self._end_token_id, token_ids)
        token_ids = tf.where(all_columns == 0, self._start_token_id, token_ids)
        padding_mask = tf.cast(all_columns <= end_columns, tf.int32)
        inputs = {"token_ids": token_ids, "padding_mask": padding_mask, "segment_ids": 0 * token_ids}
        uses_dropout = bool(random_state and random_state.dropout_rate)
        if random_state and uses_dropout:
            self._seed_dropout(random_state)
        outputs = self.backbone({name: inputs[name] for name in self.backbone.input}, training=uses_dropout)
        states = tf.gather_nd(outputs["sequence_output"] if isinstance(outputs, dict) else outputs, input_indices)
        return tf.math.unsorted_segment_mean(tf.cast(states, tf.float32), token_indices, tf.shape(ids)[0])

    def _seed_dropout(self, random_state: RandomState) -> None:
        """Set the backbone's seed variables from `random_state`, so that its dropout depends only on the step."""
        weight_ids = {id(weight) for weight in self.backbone.weights}
        for variable in self.backbone.variables:
            if id(variable) not in weight_ids:
                seed = tf.random.stateless_uniform([2], random_state.generate_seed(), 0, 2**30, tf.int32)
                tf.raw_ops.AssignVariableOp(resource=variable.value.handle, value=tf.cast(seed, variable.dtype))
