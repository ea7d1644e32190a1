"""The flat outputs of an inference graph. `Array` is `tf.Tensor` inside the graph and `np.ndarray` in the decoder.

Offsets are `[start, end)` pairs of code points from the start of the row's own text.
"""

from typing import NamedTuple


class SpanOutputs[Array](NamedTuple):
    """Classified substrings of a batch of texts."""

    text_indices: Array  # [spans]
    offsets: Array  # [spans, 2]
    probabilities: Array  # [spans, classes]


class TextOutputs[Array](NamedTuple):
    """A blank or rejected text has zero probabilities and no sentences."""

    probabilities: Array  # [texts, classes]
    errors: Array  # [texts] the reason for rejection, or ""
    sentences: SpanOutputs[Array]


class PhraseOutputs[Array](NamedTuple):
    """All tree nodes in pre-order, including those of rejected texts."""

    nodes: SpanOutputs[Array]
    token_spans: Array  # [nodes, 2] indices into `tokens`
    attention: Array  # [nodes]
    tokens: Array  # [tokens] UTF-8 bytes
    sentence_weights: Array  # [sentences]


class AspectOutputs[Array](NamedTuple):
    text_indices: Array  # [aspects]
    offsets: Array  # [aspects, 2]
    probabilities: Array  # [aspects, 3]
    evidence_offsets: Array  # [aspects, 2] the phrase that states the opinion
