"""Cut parsed sentences into clauses, each with the sentiment of its own nodes. It runs on NumPy arrays."""

import re
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from sentiment_tf.data.label_scale import LabelScale
from sentiment_tf.inference.outputs import PhraseOutputs, TextOutputs
from sentiment_tf.trees.example import compute_root_mask

# A contrast separates clauses at any depth of the tree. A coordinator does so only directly below a clause.
_CONTRAST, _COORDINATOR, _SUBORDINATOR, _PUNCTUATION = range(1, 5)
_TOKEN_TYPES = {
    **dict.fromkeys(b"but however although though except whereas ; ... --".split(), _CONTRAST),
    **dict.fromkeys(b", and & also plus -".split(), _COORDINATOR),
    **dict.fromkeys(b"if unless when whenever after once since because".split(), _SUBORDINATOR),
    **dict.fromkeys(b". ! !! !!! ? :".split(), _PUNCTUATION),
}
_MIN_CLAUSE_WORDS = 2
_MIN_COORDINATED_WORDS = 4  # In the longer of two coordinated clauses, unless a comma joins them.
_LONG_CLAUSE_TOKENS = 20  # A longer clause is also cut at a coordinator deeper in its tree,
_MIN_DEEP_CLAUSE_WORDS = 5  # if that leaves this many words on each side.
_LIST_ITEM_PATTERN = re.compile(r"\n\s*(?=[-*•+A-Z\d])")


class Clause(NamedTuple):
    """Offsets are in code points. A margin is P(positive) - P(negative), which is comparable between label scales."""

    start: int
    end: int
    margin: float
    sentence_start: int
    sentence_end: int
    sentence_margin: float


class ClausePrediction(NamedTuple):
    """A text's prediction. `class_index` is None for a blank text, and for a rejected one, which has an `error`."""

    class_index: int | None
    score: float
    margin: float
    clauses: list[Clause]
    error: str = ""


class ArrayPredictor(Protocol):
    """The part of `Predictor` that clauses need."""

    scale: LabelScale

    def predict_arrays(self, texts: Sequence[str]) -> tuple[TextOutputs[np.ndarray], PhraseOutputs[np.ndarray]]: ...


def predict_clauses(predictor: ArrayPredictor, texts: Sequence[str]) -> list[ClausePrediction]:
    """Return the clauses of one batch of texts, which must have no lone surrogate."""
    outputs, phrases = predictor.predict_arrays(texts)
    scale = predictor.scale
    probabilities = outputs.probabilities.astype(np.float64)
    predictions = [
        ClausePrediction(class_index if has_prediction else None, score, margin, [], error.decode())
        for has_prediction, class_index, score, margin, error in zip(
            probabilities.any(1).tolist(),
            scale.select_labels(probabilities).tolist(),
            (probabilities @ scale.positions).tolist(),
            (probabilities @ scale.polarities).tolist(),
            outputs.errors,
            strict=True,
        )
    ]
    if len(phrases.tokens):
        for text_index, clause in _extract_clauses(texts, phrases, phrases.nodes.probabilities @ scale.polarities):
            if predictions[text_index].class_index is not None:
                predictions[text_index].clauses.append(clause)
    return predictions


def _extract_clauses(
    texts: Sequence[str], phrases: PhraseOutputs[np.ndarray], margins: np.ndarray
) -> list[tuple[int, Clause]]:
    """Return `(text_index, clause)` in order, given the `[nodes]` `margins`."""
    spans = phrases.token_spans
    nodes = phrases.nodes
    roots = np.flatnonzero(compute_root_mask(spans))
    leaves = np.flatnonzero(spans[:, 1] - spans[:, 0] == 1)
    token_offsets = nodes.offsets[leaves]
    tokens = [token.lower() for token in phrases.tokens]
    token_types = np.array([_TOKEN_TYPES.get(token, 0) for token in tokens])

    is_start = np.zeros(len(tokens) + 1, bool)
    is_start[spans[roots, 0]] = True
    is_start[-1] = True
    is_start[_find_list_items(texts, nodes.text_indices[leaves], token_offsets[:, 0])] = True
    _mark_clause_starts(is_start, spans, tokens, token_types)

    starts = np.flatnonzero(is_start[:-1])
    clause_indices = np.cumsum(is_start[:-1]) - 1
    # Connectives at either end belong to neither clause.
    content = np.flatnonzero((token_types != _CONTRAST) & (token_types != _COORDINATOR))
    nonempty_clause_indices, first_positions, token_counts = np.unique(
        clause_indices[content], return_index=True, return_counts=True
    )
    first_tokens = content[first_positions]
    last_tokens = content[first_positions + token_counts - 1]
    sentences = roots[np.searchsorted(spans[roots, 0], starts[nonempty_clause_indices], "right") - 1]
    clauses = map(
        Clause,
        token_offsets[first_tokens, 0].tolist(),
        token_offsets[last_tokens, 1].tolist(),
        _pool_margins(spans, margins, clause_indices)[nonempty_clause_indices].tolist(),
        nodes.offsets[sentences, 0].tolist(),
        nodes.offsets[sentences, 1].tolist(),
        margins[sentences].tolist(),
        strict=True,
    )
    return list(zip(nodes.text_indices[sentences].tolist(), clauses, strict=True))


def _find_list_items(texts: Sequence[str], text_indices: np.ndarray, token_starts: np.ndarray) -> np.ndarray:
    """Return the indices of the tokens that start a line with a bullet, a digit or a capital.

    `text_indices` and `token_starts` are `[tokens]`.
    """
    item_keys = [
        text_index << 32 | match.end()
        for text_index, text in enumerate(texts)
        if "\n" in text
        for match in _LIST_ITEM_PATTERN.finditer(text)
    ]
    return np.searchsorted(text_indices.astype(np.int64) << 32 | token_starts, item_keys)


def _mark_clause_starts(is_start: np.ndarray, spans: np.ndarray, tokens: list[bytes], token_types: np.ndarray) -> None:
    """Set `is_start[tokens + 1]` between the children of each node that joins two clauses, from the root down."""
    parents = np.flatnonzero(spans[:, 1] - spans[:, 0] > 1)
    splits = spans[parents + 1, 1]  # In pre-order, a node's left child follows it.
    is_connective = (token_types == _CONTRAST) | (token_types == _COORDINATOR)
    candidates = np.flatnonzero(is_connective[splits - 1] | is_connective[splits])
    word_totals = np.cumsum([0, *((token_types == 0) | (token_types == _SUBORDINATOR))]).tolist()
    types = token_types.tolist()
    starts = bytearray(is_start.tobytes())
    for (start, end), split in zip(spans[parents[candidates]].tolist(), splits[candidates].tolist(), strict=True):
        clause_start = starts.rfind(1, 0, split + 1)
        clause_end = starts.find(1, split)
        shorter, longer = sorted(
            (word_totals[split] - word_totals[clause_start], word_totals[clause_end] - word_totals[split])
        )
        if shorter < _MIN_CLAUSE_WORDS:
            continue
        is_whole_clause = word_totals[end] - word_totals[start] >= shorter + longer
        has_comma = b"," in tokens[split - 1 : split + 1]
        if _CONTRAST in types[split - 1 : split + 1]:
            starts[split] = True
        elif types[clause_start] == _SUBORDINATOR and has_comma:
            continue  # "If you want a clean room, go elsewhere" praises no room.
        elif is_whole_clause:
            starts[split] = has_comma or longer >= _MIN_COORDINATED_WORDS
        else:
            is_long = clause_end - clause_start > _LONG_CLAUSE_TOKENS
            starts[split] = is_long and min(shorter, word_totals[end] - word_totals[split]) >= _MIN_DEEP_CLAUSE_WORDS
    is_start[:] = np.frombuffer(starts, bool)


def _pool_margins(spans: np.ndarray, margins: np.ndarray, clause_indices: np.ndarray) -> np.ndarray:
    """Return each clause's margin: the mean over the largest nodes inside it, weighted by their squared widths.

    `spans` is `[nodes, 2]`, `margins` is `[nodes]`, and `clause_indices` is `[tokens]`.
    """
    inside = np.flatnonzero(clause_indices[spans[:, 0]] == clause_indices[spans[:, 1] - 1])
    largest = inside[compute_root_mask(spans[inside])]
    weights = (spans[largest, 1] - spans[largest, 0]) ** 2
    segment_ids = clause_indices[spans[largest, 0]]
    return np.bincount(segment_ids, weights * margins[largest]) / np.bincount(segment_ids, weights)
