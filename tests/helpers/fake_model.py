"""A predictor that scores by word lists, so that a summary's expected counts are known. It needs no TensorFlow."""

import re

import numpy as np

from sentiment_tf.data.label_scale import LabelScale
from sentiment_tf.inference.outputs import PhraseOutputs, SpanOutputs, TextOutputs
from sentiment_tf.io.rows import Row

POSITIVE_PATTERN = re.compile("great|lovely|friendly|comfortable|delicious|excellent|perfect|wonderful|stunning", re.I)
NEGATIVE_PATTERN = re.compile("awful|broken|dirty|rude|slow|noisy|useless|terrible|cold|tiny", re.I)
FOREIGN_TEXT_ERROR = "the text is not in English"


class KeywordModel:
    """Both the model and its predictor. Trees branch to the right, and a text that starts with ¿ is rejected."""

    def __init__(self, class_names=("negative", "neutral", "positive"), ordered=True):
        self.scale = LabelScale.from_names(class_names, ordered)
        self.predictor = self

    def predict_arrays(self, texts):
        tokens = []
        nodes = []  # (text index, start offset, end offset, first token, end token)
        for text_index, text in enumerate(texts):
            for sentence in re.finditer(r"[^.\s][^.]*\.?", text):
                words = list(re.compile(r"[\w']+|\S").finditer(text, *sentence.span()))
                end = len(tokens) + len(words)
                for index, word in enumerate(words, len(tokens)):
                    if index < end - 1:
                        nodes.append((text_index, word.start(), words[-1].end(), index, end))
                    nodes.append((text_index, *word.span(), index, index + 1))
                tokens += [word[0].encode() for word in words]
        is_rejected = np.array([text.startswith("¿") for text in texts])
        text_probabilities = self._classify_texts(texts) * ~is_rejected[:, None]
        errors = [FOREIGN_TEXT_ERROR.encode() * int(rejected) for rejected in is_rejected]
        node_probabilities = self._classify_texts([texts[node[0]][node[1] : node[2]] for node in nodes])
        table = np.array(nodes, np.int32).reshape(-1, 5)
        node_outputs = SpanOutputs(table[:, 0], table[:, 1:3], node_probabilities)
        return TextOutputs(text_probabilities, errors, None), PhraseOutputs(
            node_outputs, table[:, 3:], None, tokens, None
        )

    def _classify_texts(self, texts):
        signs = np.sign([len(POSITIVE_PATTERN.findall(text)) - len(NEGATIVE_PATTERN.findall(text)) for text in texts])
        weights = np.where(signs[:, None] == self.scale.polarities, 8.0, 1.0)
        return weights / weights.sum(1, keepdims=True)


def build_rows(texts, **columns):
    """Return the rows that a CSV file with a header would give."""
    return [
        Row(index + 2, text, fields={name: values[index] for name, values in columns.items()})
        for index, text in enumerate(texts)
    ]
