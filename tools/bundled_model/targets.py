"""The student's targets, from the gold labels and the teacher's, as arrays for one file of rows."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from sentiment_tf.io.arrays import read_arrays
from sentiment_tf.layers.aspect_heads import BEGINS, INSIDE, OUTSIDE, TAG_COUNT
from tools.bundled_model.corpora import detokenize_text
from tools.bundled_model.parsing import ParsedRows
from tools.bundled_model.priors import compute_logit_adjustment
from tools.bundled_model.sources import (
    CLASS_COUNT,
    Row,
    get_expert_label_path,
    get_label_path,
    get_source,
    has_gold_classes,
    list_files,
    read_rows,
)
from tools.bundled_model.templates import get_token_classes
from tools.bundled_model.texts import PHRASE_ROW_COUNTS

ROOT_WEIGHT = 8.0  # Of a whole text's loss, beside one phrase's.
TEACHER_WEIGHT = 0.5  # The teacher's fraction of a target that also has a gold label.
_TEACHER_PHRASE_WEIGHT = 0.5  # Beside a phrase of the treebank.
_TEMPLATE_TOKEN_WEIGHT = 3.0


class TextTargets(NamedTuple):
    label_weights: np.ndarray  # [rows, classes]
    soft_targets: np.ndarray  # [rows, classes]
    logit_adjustments: np.ndarray  # [rows, classes]
    has_phrases: np.ndarray  # [rows]
    phrases: np.ndarray  # [nodes of the rows that have phrases, classes]


class AspectTargets(NamedTuple):
    is_labelled: np.ndarray  # [rows] whether the teacher labelled the row
    tags: np.ndarray  # [tokens, 3]
    aspect_counts: np.ndarray  # [rows]
    spans: np.ndarray  # [aspects, 4] tokens of the aspect and of its opinion, relative to the row
    polarities: np.ndarray  # [aspects, 3]


def _read_probabilities(path: Path, name: str = "probabilities") -> np.ndarray:
    """Return `[n, classes]` probabilities. They are zeros for a row that the teacher skipped."""
    values = read_arrays(get_label_path(path))[name].astype(np.float32)
    return values / values.sum(1, keepdims=True).clip(1)


def _mix_with_gold(rows: list[Row], probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the `[rows, classes]` weights of the gold classes, and the teacher's share of each target."""
    gold_masks = np.zeros_like(probabilities)
    for index, row in enumerate(rows):
        gold_masks[index, row["classes"]] = 1
    teacher_targets = TEACHER_WEIGHT * probabilities
    return gold_masks * (1 - teacher_targets.sum(1, keepdims=True)), teacher_targets


def read_phrase_targets(work_directory: Path) -> dict[str, np.ndarray]:
    """Return the weighted `[classes]` target of each labelled phrase. The treebank's labels take precedence."""
    one_hot = np.eye(CLASS_COUNT, dtype=np.float32)
    targets: dict[str, np.ndarray] = {}
    for path in list_files(work_directory, "train"):  # Sorted, so `treebank_phrases` follows `phrases`.
        if "phrases" in path.name:
            rows = read_rows(path)
            probabilities = _read_probabilities(path)
            if has_gold_classes(path):
                probabilities = np.add(*_mix_with_gold(rows, probabilities))
            else:
                probabilities *= _TEACHER_PHRASE_WEIGHT
            targets.update(zip((row["text"] for row in rows), probabilities, strict=True))
    return targets | {token: _TEMPLATE_TOKEN_WEIGHT * one_hot[index] for token, index in get_token_classes().items()}


def _look_up_phrases(trees: ParsedRows, row_count: int, phrase_targets: dict[str, np.ndarray]) -> np.ndarray:
    """Return the targets of all nodes of the first `row_count` rows. An unlabelled phrase gets zeros."""
    token_counts = trees.token_counts[:row_count]
    unique_tokens = trees.decode_unique_tokens()
    tokens = [unique_tokens[index] for index in trees.inverse_indices[: token_counts.sum()].tolist()]
    shifts = np.repeat(np.cumsum(token_counts) - token_counts, trees.node_counts[:row_count])
    spans = trees.spans[: len(shifts)] + shifts[:, None]
    no_target = np.zeros(CLASS_COUNT, np.float32)
    targets = [
        phrase_targets.get(detokenize_text(" ".join(tokens[start:end])), no_target) for start, end in spans.tolist()
    ]
    is_whole_text = spans[:, 1] - spans[:, 0] == np.repeat(token_counts, trees.node_counts[:row_count])
    return np.array(targets, np.float32).reshape(-1, CLASS_COUNT) * ~is_whole_text[:, None]


def build_text_targets(path: Path, trees: ParsedRows, phrase_targets: dict[str, np.ndarray]) -> TextTargets:
    source = get_source(path)
    name, _, shard, _ = path.name.split(".")
    is_template = name.endswith("templates")
    expert_label_path = get_expert_label_path(path)
    soft_targets = np.load(expert_label_path) if expert_label_path.exists() else _read_probabilities(path)
    label_weights = np.zeros_like(soft_targets)
    if has_gold_classes(path):
        label_weights, soft_targets = _mix_with_gold(read_rows(path), soft_targets * (not is_template))
    row_count = len(soft_targets)
    phrase_row_count = PHRASE_ROW_COUNTS.get(name, 0) if int(shard) == 0 else 0
    phrase_row_count = row_count if is_template or name == "treebank" else min(phrase_row_count, row_count)
    return TextTargets(
        ROOT_WEIGHT * source.weight * label_weights,
        ROOT_WEIGHT * source.weight * soft_targets,
        np.tile(compute_logit_adjustment(path), (row_count, 1)),
        np.arange(row_count) < phrase_row_count,
        _look_up_phrases(trees, phrase_row_count, phrase_targets),
    )


def _read_gold_aspects(rows: list[Row]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return `[aspects]` row indices, `[aspects, 4]` character offsets and `[aspects, 3]` polarities."""
    aspects = np.array([[index, *aspect] for index, row in enumerate(rows) for aspect in row["aspects"]]).reshape(-1, 6)
    return aspects[:, 0], aspects[:, [1, 2, 4, 5]], np.eye(3, dtype=np.float32)[aspects[:, 3]]


def build_aspect_targets(path: Path, trees: ParsedRows) -> AspectTargets:
    """Return the gold aspects of an aspect corpus, or else the teacher's."""
    source = get_source(path)
    if path.name.startswith("aspect"):
        row_indices, offsets, polarities = _read_gold_aspects(read_rows(path))
    else:
        row_indices, *span_offsets = read_arrays(get_label_path(path))["aspects"]
        offsets = np.pad(np.stack(span_offsets, 1), [(0, 0), (0, 2)])
        polarities = _read_probabilities(path, "polarities")
    # With each row's offsets shifted past the previous row's, one search aligns all aspects to tokens.
    row_count = len(trees.token_counts)
    token_offsets = trees.character_offsets + (np.repeat(np.arange(row_count), trees.token_counts) << 32)[:, None]
    offsets = offsets + (row_indices.astype(np.int64) << 32)[:, None]
    spans = np.empty_like(offsets)
    spans[:, 0::2] = np.searchsorted(token_offsets[:, 1], offsets[:, 0::2], "right")
    spans[:, 1::2] = np.searchsorted(token_offsets[:, 0], offsets[:, 1::2])
    is_aligned = spans[:, 0] < spans[:, 1]
    spans = spans[is_aligned]
    row_indices = row_indices[is_aligned]

    tags = np.full(len(token_offsets), OUTSIDE)
    for start, end in spans[:, :2].tolist():
        tags[start] = BEGINS
        tags[start + 1 : end] = INSIDE
    first_tokens = np.cumsum(trees.token_counts) - trees.token_counts
    return AspectTargets(
        _read_probabilities(path).any(1),
        np.eye(TAG_COUNT, dtype=np.float32)[tags] * (source.weight * source.has_all_aspects),
        np.bincount(row_indices, minlength=row_count),
        spans - first_tokens[row_indices, None],
        polarities[is_aligned] * source.weight,
    )
