import numpy as np

from sentiment_tf.data.label_scale import LabelScale
from sentiment_tf.inference.decoding import add_phrases, decode_predictions, get_treebank_labels, to_brackets
from sentiment_tf.inference.outputs import PhraseOutputs, SpanOutputs, TextOutputs

SCALE = LabelScale.from_names(("negative", "positive"))
TEXTS = ["nein", "not good"]  # The first is rejected, but the graph still returns its phrases.


def decode_example():
    sentences = SpanOutputs(np.array([1]), np.array([[0, 8]]), np.array([[0.75, 0.25]]))
    outputs = TextOutputs(np.array([[0, 0], [0.75, 0.25]]), np.array([b"foreign", b""], object), sentences)
    predictions = decode_predictions(TEXTS, outputs, SCALE)
    nodes = SpanOutputs(
        text_indices=np.array([0, 1, 1, 1]),
        offsets=np.array([[0, 4], [0, 8], [0, 3], [4, 8]]),
        probabilities=np.array([[0.5, 0.5], [0.75, 0.25], [0.52, 0.48], [0.125, 0.875]]),
    )
    phrases = PhraseOutputs(
        nodes,
        token_spans=np.array([[0, 1], [1, 3], [1, 2], [2, 3]]),
        attention=np.array([1, 0.5, 0.25, 0.25]),
        tokens=np.array([b"nein", b"not", b"good"], object),
        sentence_weights=np.ones(2),
    )
    add_phrases(predictions, phrases, SCALE, has_attention=True)
    return predictions


def test_decode_predictions_empties_rejected_text():
    rejected, accepted = decode_example()
    empty_fields = {"label": None, "score": None, "probabilities": None, "sentences": []}
    assert rejected == {"text": "nein", **empty_fields, "error": "foreign"}
    assert (accepted["label"], accepted["score"]) == ("negative", -0.5)
    assert accepted["probabilities"] == {"negative": 0.75, "positive": 0.25}


def test_add_phrases_sets_depth_token_and_polarity_flip():
    (sentence,) = decode_example()[1]["sentences"]
    keys = ("text", "score", "depth", "token", "attention", "turns")
    assert [tuple(phrase[key] for key in keys) for phrase in sentence["phrases"]] == [
        ("not good", -0.5, 0, None, 0.5, True),
        ("not", -0.04, 1, "not", 0.25, False),
        ("good", 0.75, 1, "good", 0.25, False),
    ]


def test_to_brackets_uses_treebank_labels():
    labels = get_treebank_labels(SCALE.names)
    assert [to_brackets(prediction, labels) for prediction in decode_example()] == ["", "(1 (1 not) (3 good))"]
