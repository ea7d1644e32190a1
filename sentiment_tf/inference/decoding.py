"""Conversion of a graph's flat NumPy outputs into one `Prediction` for each text."""

from collections.abc import Iterator, Sequence
from typing import cast

import numpy as np

from sentiment_tf.data.label_scale import ASPECT_SCALE, LabelScale
from sentiment_tf.errors import InputError
from sentiment_tf.inference.outputs import AspectOutputs, PhraseOutputs, SpanOutputs, TextOutputs
from sentiment_tf.predictions import Aspect, Evidence, Phrase, Prediction, Sentence, Span
from sentiment_tf.trees.brackets import format_tree

_MIN_POLAR_SCORE = 0.1  # A phrase with a smaller absolute score cannot flip polarity.
# The treebank label of each class, by class count.
_TREEBANK_LABELS = {2: (1, 3), 3: (1, 2, 3), 4: (0, 1, 3, 4), 5: (0, 1, 2, 3, 4)}


def create_empty_prediction(text: str, error_message: str = "") -> Prediction:
    """Return the prediction of a blank text, or of one rejected with `error_message`."""
    prediction = Prediction(text=text, label=None, score=None, probabilities=None, sentences=[])
    if error_message:
        prediction["error"] = error_message
    return prediction


def decode_predictions(texts: Sequence[str], outputs: TextOutputs[np.ndarray], scale: LabelScale) -> list[Prediction]:
    """Return each text's prediction with its sentences."""
    predictions: list[Prediction] = [
        {"text": text, "label": label, "score": score, "probabilities": probabilities, "sentences": []}
        for text, (label, score, probabilities) in zip(texts, _decode_rows(outputs.probabilities, scale), strict=True)
    ]
    for index in np.flatnonzero(~outputs.probabilities.any(1)).tolist():
        error = outputs.errors[index]  # TensorFlow returns bytes, and ONNX Runtime str.
        predictions[index] = create_empty_prediction(texts[index], error if isinstance(error, str) else error.decode())
    sentences = cast(list[Sentence], _decode_spans(texts, outputs.sentences, scale))
    for text_index, sentence in zip(outputs.sentences.text_indices.tolist(), sentences, strict=True):
        predictions[text_index]["sentences"].append(sentence)
    return predictions


def add_phrases(
    predictions: Sequence[Prediction], outputs: PhraseOutputs[np.ndarray], scale: LabelScale, has_attention: bool
) -> None:
    """Set `weight` and `phrases` on every sentence of `predictions`."""
    texts = [prediction["text"] for prediction in predictions]
    phrases = cast(list[Phrase], _decode_spans(texts, outputs.nodes, scale))
    attention = outputs.attention.astype(np.float64).round(6).tolist() if has_attention else [None] * len(phrases)
    tokens = outputs.tokens.tolist()
    root_indices = []
    ancestors: list[tuple[int, Phrase]] = []  # The end token and the phrase of each open node.
    for index, (phrase, start, end) in enumerate(zip(phrases, *outputs.token_spans.T.tolist(), strict=True)):
        while ancestors and ancestors[-1][0] <= start:
            ancestors.pop()
        phrase["depth"] = len(ancestors)
        phrase["token"] = tokens[start].decode() if end - start == 1 else None
        phrase["attention"] = attention[index]
        phrase["turns"] = False
        if not ancestors:
            root_indices.append(index)
        elif _flips_polarity(phrase["score"], (parent := ancestors[-1][1])["score"]):
            parent["turns"] = True
        ancestors.append((end, phrase))

    sentence_iterators = [iter(prediction["sentences"]) for prediction in predictions]
    text_indices = outputs.nodes.text_indices[root_indices].tolist()
    end_indices = [*root_indices, len(phrases)][1:]
    weights = outputs.sentence_weights.tolist()
    for text_index, start, end, weight in zip(text_indices, root_indices, end_indices, weights, strict=True):
        if sentence := next(sentence_iterators[text_index], None):  # A rejected text has no sentences.
            sentence["weight"] = round(weight, 6)
            sentence["phrases"] = phrases[start:end]


def add_aspects(predictions: Sequence[Prediction], outputs: AspectOutputs[np.ndarray]) -> None:
    """Set `aspects` on each of `predictions`."""
    texts = [prediction["text"] for prediction in predictions]
    for prediction in predictions:
        prediction["aspects"] = []
    spans = SpanOutputs(outputs.text_indices, outputs.offsets, outputs.probabilities)
    aspects = cast(list[Aspect], _decode_spans(texts, spans, ASPECT_SCALE))
    rows = zip(outputs.text_indices.tolist(), aspects, outputs.evidence_offsets.tolist(), strict=True)
    for text_index, aspect, (start, end) in rows:
        aspect["evidence"] = Evidence(text=texts[text_index][start:end], start=start, end=end)
        predictions[text_index]["aspects"].append(aspect)


def _flips_polarity(child_score: float, parent_score: float) -> bool:
    return child_score * parent_score < 0 and min(abs(child_score), abs(parent_score)) >= _MIN_POLAR_SCORE


def _decode_rows(probabilities: np.ndarray, scale: LabelScale) -> Iterator[tuple[str, float, dict[str, float]]]:
    """Yield the label, score and class probabilities of each row of `[rows, classes]` probabilities.

    Arrays are read by column, since a temporary list for each row would triple the time of garbage collection.
    """
    probabilities = probabilities.astype(np.float64)
    names = scale.names
    labels = map(names.__getitem__, scale.select_labels(probabilities).tolist())
    scores = (probabilities @ scale.positions).round(6).tolist()
    rows = zip(*probabilities.round(7).T.tolist(), strict=True)
    return zip(labels, scores, (dict(zip(names, row)) for row in rows), strict=True)  # noqa: B905 - `strict` is slow.


def _decode_spans(texts: Sequence[str], outputs: SpanOutputs[np.ndarray], scale: LabelScale) -> list[Span]:
    decoded_rows = _decode_rows(outputs.probabilities, scale)
    rows = zip(outputs.text_indices.tolist(), *outputs.offsets.T.tolist(), decoded_rows, strict=True)
    return [
        {
            "text": texts[text_index][start:end],
            "start": start,
            "end": end,
            "label": label,
            "score": score,
            "probabilities": probabilities,
        }
        for text_index, start, end, (label, score, probabilities) in rows
    ]


def get_treebank_labels(classes: Sequence[str]) -> dict[str, int]:
    """Return each class's label on the treebank's scale of 0 to 4."""
    if len(classes) not in _TREEBANK_LABELS:
        raise InputError(f"Treebank brackets hold at most five classes, and this model has {len(classes)}")
    return dict(zip(classes, _TREEBANK_LABELS[len(classes)], strict=True))


def to_brackets(prediction: Prediction, labels: dict[str, int]) -> str:
    """Return a prediction's phrases as one bracketed tree, with several sentences under one root, or "" if blank."""
    trees = [
        format_tree((phrase["depth"], labels[phrase["label"]], phrase["token"]) for phrase in sentence["phrases"])
        for sentence in prediction["sentences"]
    ]
    return f"({labels[prediction['label'] or '']} {' '.join(trees)})" if len(trees) > 1 else "".join(trees)
