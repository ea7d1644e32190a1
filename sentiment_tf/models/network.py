"""The Keras model of every sentiment model type: embedder -> encoder -> pooler -> head."""

from typing import Any, NamedTuple

import keras
import tensorflow as tf

from sentiment_tf.layers.aspect_heads import AspectHead
from sentiment_tf.layers.base import build_classifier
from sentiment_tf.layers.encoders import Encoding, extract_sentences
from sentiment_tf.layers.poolers import AttentionPooler, MeanPooler, SentenceStates
from sentiment_tf.models.builders import COMPONENT_BUILDERS
from sentiment_tf.models.spec import ModelSpec
from sentiment_tf.ops.batch import Batch
from sentiment_tf.ops.random import RandomState
from sentiment_tf.ops.spans import CPU_DEVICE


class BatchScores(NamedTuple):
    text_logits: tf.Tensor  # [texts, classes]
    phrase_logits: tf.Tensor  # [nodes, classes]
    attention: tf.Tensor  # [nodes]
    aspect_features: tf.Tensor | None  # [tokens, feature size] for `AspectHead.classify_aspects`


class Network(keras.Model):
    """A sentiment model for parsed texts. The same head classifies phrases, sentences and texts."""

    def __init__(self, model_spec: ModelSpec, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})
        self.model_spec = model_spec
        self.model_config = model_spec.model_config
        self.scale = model_spec.scale
        components = COMPONENT_BUILDERS[self.model_config.model](model_spec)
        self.embedder = components.embedder
        self.encoder = components.encoder
        self.aspect_head: AspectHead | Any = components.aspect_head  # None unless `model_config.aspect_head`.
        state_size = self.encoder.output_size
        self.head = components.head or build_classifier(state_size, len(self.scale))
        has_attention_pooler = self.model_config.pooler == "attention"
        self.pooler = AttentionPooler(state_size) if has_attention_pooler else MeanPooler(self.scale.neutral)
        self.supports_jit = False
        self.built = True

    def compute_sentence_logits(self, states: tf.Tensor) -> tf.Tensor:
        """Return the temperature-scaled `[n, classes]` logits of `[n, size]` sentence or text states."""
        logits = self.head(states)
        temperature = self.model_spec.temperature
        return logits if temperature == 1 else logits * (1 / temperature)

    def compute_phrase_logits(self, encoding: Encoding, root_indices: tf.Tensor) -> tf.Tensor:
        """Return `[nodes, classes]` logits in pre-order. The `[sentences]` roots get their sentence logits."""
        logits = tf.gather(self.head(encoding.states), encoding.node_rows)
        root_logits = self.compute_sentence_logits(encoding.sentence_states)
        return tf.tensor_scatter_nd_update(logits, root_indices[:, None], root_logits)

    def compute_text_logits(
        self, sentences: SentenceStates, text_count: tf.Tensor, random_state: RandomState | None = None
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Return `[text_count, classes]` logits and the `[sentences]` pooling weights."""
        states, weights = self.pooler.pool_sentences(sentences, text_count, random_state)
        return self.compute_sentence_logits(states), weights

    def score_batch(
        self, batch: Batch, random_state: RandomState | None = None, include_aspects: bool = False
    ) -> BatchScores:
        """Score `batch`, in training mode if there is a `random_state`. A graph prunes the scores that are unused."""

        def embed_ids(ids: tf.Tensor) -> tf.Tensor:
            if random_state:
                ids = random_state.apply_word_dropout(ids)
            return self.embedder.embed_ids(ids, training=random_state is not None)

        if random_state:

            def lookup_features(token_indices: tf.Tensor) -> tf.Tensor:
                return self.encoder.project_tokens(embed_ids(tf.gather(batch.ids, token_indices)), random_state)
        else:  # Without dropout, equal tokens have equal features.
            with tf.device(CPU_DEVICE):
                unique_ids, row_indices = tf.raw_ops.UniqueV2(x=batch.ids, axis=[0])
            features = self.encoder.project_tokens(
                embed_ids(tf.ensure_shape(unique_ids, [None, batch.ids.shape[1]])), None
            )

            def lookup_features(token_indices: tf.Tensor) -> tf.Tensor:
                return tf.gather(features, tf.gather(row_indices, token_indices))

        sentences = extract_sentences(batch)
        encoding = self.encoder.encode_sentences(lookup_features, sentences, random_state)
        sentence_logits = self.compute_sentence_logits(encoding.sentence_states)
        states = SentenceStates(encoding.sentence_states, encoding.mean_states, sentence_logits, sentences.text_indices)
        text_logits, _ = self.compute_text_logits(states, tf.size(batch.example_indices), random_state)
        aspect_features = None
        if include_aspects:
            projections = self.aspect_head.project_tokens(embed_ids(batch.ids), random_state)
            aspect_features = self.aspect_head.compute_features(encoding, projections, sentences, random_state)
        phrase_logits = self.compute_phrase_logits(encoding, sentences.root_indices)
        return BatchScores(text_logits, phrase_logits, encoding.attention, aspect_features)
