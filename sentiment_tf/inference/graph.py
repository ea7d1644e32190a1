"""The TensorFlow graph from raw text to probabilities, shared by the commands, the API and both exports."""

import dataclasses
from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

from sentiment_tf.inference.cues import add_cue_offsets
from sentiment_tf.inference.outputs import SpanOutputs
from sentiment_tf.layers.encoders import SentenceBatch
from sentiment_tf.layers.poolers import SentenceStates
from sentiment_tf.models.network import Network
from sentiment_tf.models.parser import Parser
from sentiment_tf.ops.graph import map_chunks, slice_sentences
from sentiment_tf.ops.spans import compute_depths, count_values, cumulative_count, find_root_indices, find_true_indices
from sentiment_tf.text.language import FOREIGN_TEXT_MESSAGE, adjust_language_scores, is_foreign
from sentiment_tf.text.tokenizer import Tokenizer, Tokens, get_tokenizer
from sentiment_tf.text.validation import validate_texts

TEXTS_SPEC = tf.TensorSpec([None], tf.string, name="text")
SWITCH_SPEC = tf.TensorSpec([], tf.bool)  # A `Condition` that is resolved at run time.
TOKENS_PER_CHUNK = 3000

type Condition = bool | tf.Tensor  # A bool is resolved at trace time, and a scalar tensor at run time.


@dataclasses.dataclass(frozen=True)  # Not a tuple: Keras would traverse one when saving, and reach `network` again.
class InferencePipeline:
    """A network with the components that turn raw text into its inputs."""

    network: Network
    parser: Parser
    tokenizer: Tokenizer

    @classmethod
    def from_models(cls, network: Network, parser: Parser) -> InferencePipeline:
        return cls(network, parser, get_tokenizer(network.model_config.mend_text, network.model_config.text_rules))

    def get_lookup_tables(self) -> list[object]:
        """Return the trackable objects that hold lookup tables, which an export must store."""
        return [
            *self.network.embedder.get_lookup_tables(),
            *self.parser.embedder.get_lookup_tables(),
            self.tokenizer.normalizer or [],
        ]


class PredictionTensors(NamedTuple):
    """Predictions for a batch of texts and for their phrases, in pre-order. Offsets count code points in each text."""

    probabilities: tf.Tensor  # [texts, classes] zeros for a blank or rejected text
    errors: tf.Tensor  # [texts] the reason for rejection, or ""
    sentences: SpanOutputs[tf.Tensor]  # Excludes those of rejected texts, unlike the fields below.
    tokens: Tokens
    sentence_weights: tf.Tensor  # [sentences] pooling weights, which sum to 1 in each text
    phrase_text_indices: tf.Tensor  # [phrases]
    phrase_spans: tf.Tensor  # [phrases, 2] indices into `tokens`
    phrase_offsets: tf.Tensor  # [phrases, 2]
    phrase_probabilities: tf.Tensor  # [phrases, classes]
    attention: tf.Tensor  # [phrases]
    aspect_features: tf.Tensor  # [tokens, feature_size], or empty


class _TokenFeatures(NamedTuple):
    """The context-free features of a batch's unique tokens, from the `project_tokens` of two layers."""

    encoder_inputs: tf.Tensor  # [unique tokens, ...]
    aspect_inputs: tf.Tensor | None  # [unique tokens, ...] None or empty unless aspects are requested


class _ChunkOutputs(NamedTuple):
    sentence_states: tf.Tensor  # [sentences, output_size]
    mean_states: tf.Tensor  # [sentences, output_size]
    spans: tf.Tensor  # [phrases, 2]
    logits: tf.Tensor  # [phrases, classes]
    attention: tf.Tensor  # [phrases]
    aspect_features: tf.Tensor  # [tokens, feature_size], or empty


def predict_texts(
    pipeline: InferencePipeline,
    texts: tf.Tensor,
    include_phrases: Condition = False,
    include_aspects: Condition = False,
    in_chunks: bool = True,
) -> PredictionTensors:
    """Classify `[texts]` raw strings. Unless `include_phrases`, the phrase fields hold only whole sentences."""
    network = pipeline.network
    parser = pipeline.parser
    texts, errors = validate_texts(texts)
    tokens = pipeline.tokenizer.tokenize_texts(texts)
    unique_tokens, inverse_indices = tf.unique(tokens.cues.mask_dates(tokens.words) if tokens.cues else tokens.words)
    token_ids = network.embedder.lookup_tokens(unique_tokens, inverse_indices, tokens.sentence_spans[:, 0])
    parser_ids = parser.embedder.lookup_tokens(unique_tokens, inverse_indices, tokens.sentence_spans[:, 0])
    if network.model_config.english_only:
        language_scores = tf.gather(token_ids.language_scores, token_ids.inverse_indices)
        if network.model_config.text_rules:
            language_scores = adjust_language_scores(language_scores, tokens.words)
        is_rejected = is_foreign(language_scores, tokens.text_indices, tf.size(texts))
        errors = tf.where(is_rejected, FOREIGN_TEXT_MESSAGE, errors)
    features = _project_tokens(network, token_ids.ids, include_aspects)
    parser_embeddings = parser.embed_tokens(parser_ids.ids)

    def predict_chunk(start: tf.Tensor, end: tf.Tensor) -> _ChunkOutputs:
        sentence_spans, token_slice, first_token = slice_sentences(tokens.sentence_spans, start, end)

        def parse_chunk() -> tf.Tensor:
            inputs = tf.gather(parser_embeddings, parser_ids.inverse_indices[token_slice])
            return parser.parse_sentences(inputs, sentence_spans)

        spans = _run_conditional(network.encoder.needs_trees or include_phrases, parse_chunk, lambda: sentence_spans)
        sentences = SentenceBatch(spans, find_root_indices(spans), tokens.sentence_text_indices[start:end])
        row_indices = token_ids.inverse_indices[token_slice]
        chunk = _encode_chunk(network, features, row_indices, sentences, include_phrases, include_aspects)
        return chunk._replace(spans=chunk.spans + first_token)

    if in_chunks:
        costs = _compute_sentence_costs(network, tokens, tf.size(texts))
        outputs = map_chunks(predict_chunk, costs, TOKENS_PER_CHUNK, _get_chunk_specs(network, include_aspects))
    else:
        outputs = predict_chunk(0, tf.size(tokens.sentence_text_indices))
    return _pool_sentences(network, tokens, errors, outputs)


def predict_trees(
    network: Network, words: tf.Tensor, spans: tf.Tensor, include_aspects: bool = False
) -> PredictionTensors:
    """Classify parsed trees, given `[tokens]` strings and `[nodes, 2]` spans. Offsets assume space-joined tokens."""
    root_indices = find_root_indices(spans)
    sentence_spans = tf.gather(spans, root_indices)
    tree_indices = tf.range(tf.size(root_indices))
    lengths = tf.strings.length(words, "UTF8_CHAR")
    starts = tf.cumsum(lengths + 1, exclusive=True)
    text_indices = tf.repeat(tree_indices, sentence_spans[:, 1] - sentence_spans[:, 0])
    starts -= tf.gather(tf.gather(starts, sentence_spans[:, 0]), text_indices)
    tokens = Tokens(words, tf.stack([starts, starts + lengths], 1), text_indices, sentence_spans, tree_indices)
    unique_tokens, inverse_indices = tf.unique(words)
    token_ids = network.embedder.lookup_tokens(unique_tokens, inverse_indices, sentence_spans[:, 0])
    features = _project_tokens(network, token_ids.ids, include_aspects)
    sentences = SentenceBatch(spans, root_indices, tree_indices)
    outputs = _encode_chunk(network, features, token_ids.inverse_indices, sentences, True, include_aspects)
    return _pool_sentences(network, tokens, tf.fill(tf.shape(tree_indices), ""), outputs)


def _project_tokens(network: Network, ids: tf.Tensor, include_aspects: Condition) -> _TokenFeatures:
    """Return the features of `[unique tokens, subwords]` ids."""
    embeddings = network.embedder.embed_ids(ids)
    aspect_inputs = None
    if include_aspects is not False:
        row_count = tf.shape(embeddings)[0] * tf.cast(include_aspects, tf.int32)
        aspect_inputs = network.aspect_head.project_tokens(embeddings[:row_count], None)
    return _TokenFeatures(network.encoder.project_tokens(embeddings, None), aspect_inputs)


def _compute_sentence_costs(network: Network, tokens: Tokens, text_count: tf.Tensor) -> tf.Tensor:
    """Return the `[sentences]` token counts by which `map_chunks` splits a batch."""
    costs = tokens.sentence_spans[:, 1] - tokens.sentence_spans[:, 0]
    if not network.encoder.needs_whole_texts:
        return costs
    # A chunk ends only after a nonzero cost, so a text's total goes to its last sentence.
    is_last = tokens.sentence_text_indices != tf.concat([tokens.sentence_text_indices, [-1]], 0)[1:]
    text_costs = tf.math.unsorted_segment_sum(costs, tokens.sentence_text_indices, text_count)
    return tf.where(is_last, tf.gather(text_costs, tokens.sentence_text_indices), 0)


def _get_chunk_specs(network: Network, include_aspects: Condition) -> _ChunkOutputs:
    """Return the `tf.TensorSpec` of one row of each chunk output."""
    return _ChunkOutputs(
        sentence_states=tf.TensorSpec([network.encoder.output_size]),
        mean_states=tf.TensorSpec([network.encoder.output_size]),
        spans=tf.TensorSpec([2], tf.int32),
        logits=tf.TensorSpec([len(network.scale)]),
        attention=tf.TensorSpec([]),
        aspect_features=tf.TensorSpec([_get_feature_size(network, include_aspects)]),
    )


def _encode_chunk(
    network: Network,
    token_features: _TokenFeatures,
    row_indices: tf.Tensor,  # [tokens] each token's row in `token_features`
    sentences: SentenceBatch,
    include_phrases: Condition,
    include_aspects: Condition,
) -> _ChunkOutputs:
    def gather_projections(token_indices: tf.Tensor) -> tf.Tensor:
        return tf.gather(token_features.encoder_inputs, tf.gather(row_indices, token_indices))

    encoding = network.encoder.encode_sentences(gather_projections, sentences, None)

    def compute_aspect_features() -> tf.Tensor:
        projections = tf.gather(token_features.aspect_inputs, row_indices)
        return network.aspect_head.compute_features(encoding, projections, sentences, None)

    def classify_phrases() -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        return sentences.spans, network.compute_phrase_logits(encoding, sentences.root_indices), encoding.attention

    def classify_roots() -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        return (
            tf.gather(sentences.spans, sentences.root_indices),
            network.compute_sentence_logits(encoding.sentence_states),
            tf.gather(encoding.attention, sentences.root_indices),
        )

    spans, logits, attention = _run_conditional(include_phrases, classify_phrases, classify_roots)
    feature_size = _get_feature_size(network, include_aspects)
    features = _run_conditional(include_aspects, compute_aspect_features, lambda: tf.zeros([0, feature_size]))
    return _ChunkOutputs(encoding.sentence_states, encoding.mean_states, spans, logits, attention, features)


def _run_conditional[Result](
    condition: Condition, if_true: Callable[[], Result], if_false: Callable[[], Result]
) -> Result:
    if tf.is_tensor(condition):
        return tf.cond(condition, if_true, if_false)
    return if_true() if condition else if_false()


def _get_feature_size(network: Network, include_aspects: Condition) -> int:
    return network.aspect_head.feature_size if tf.is_tensor(include_aspects) or include_aspects else 0


def _pool_sentences(network: Network, tokens: Tokens, errors: tf.Tensor, outputs: _ChunkOutputs) -> PredictionTensors:
    """Pool the sentences of `outputs` into one prediction per text. `errors` is `[texts]`."""
    text_count = tf.size(errors)
    is_root = compute_depths(outputs.spans) == 0
    root_indices = find_true_indices(is_root)
    sentence_logits = tf.gather(outputs.logits, root_indices)
    states = SentenceStates(outputs.sentence_states, outputs.mean_states, sentence_logits, tokens.sentence_text_indices)
    logits, sentence_weights = network.compute_text_logits(states, text_count)
    logits, sentence_logits = add_cue_offsets(tokens, network.scale, logits, sentence_logits)
    phrase_logits = tf.tensor_scatter_nd_update(outputs.logits, root_indices[:, None], sentence_logits)
    has_prediction = (count_values(tokens.sentence_text_indices, text_count) > 0) & (errors == "")
    sentences = SpanOutputs(
        tokens.sentence_text_indices, tokens.get_span_offsets(tokens.sentence_spans), tf.nn.softmax(sentence_logits)
    )
    accepted_indices = find_true_indices(tf.gather(has_prediction, tokens.sentence_text_indices))
    return PredictionTensors(
        probabilities=tf.nn.softmax(logits) * tf.cast(has_prediction, tf.float32)[:, None],
        errors=errors,
        sentences=SpanOutputs(*(tf.gather(values, accepted_indices) for values in sentences)),
        tokens=tokens,
        sentence_weights=sentence_weights,
        phrase_text_indices=tf.gather(tokens.sentence_text_indices, cumulative_count(is_root) - 1),
        phrase_spans=outputs.spans,
        phrase_offsets=tokens.get_span_offsets(outputs.spans),
        phrase_probabilities=tf.nn.softmax(phrase_logits),
        attention=outputs.attention,
        aspect_features=outputs.aspect_features,
    )
