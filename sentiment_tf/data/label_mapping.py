"""A data set's labels on a model's scale, from the labels and `classes` alone: no model is consulted.

Both are put on the treebank's five levels, 0 to 4, where two classes are 1 and 3, and three are 1, 2 and 3. Unless both
tell strong from mild, only polarities are compared.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from sentiment_tf.data.dataset_types import TextDataset
from sentiment_tf.data.label_scale import ClassGroups, LabelScale
from sentiment_tf.data.labels import (
    collect_class_names,
    encode_labels,
    get_word_rank,
    is_number,
    normalize_label,
    sort_classes,
)
from sentiment_tf.errors import InputError, Setting
from sentiment_tf.logs import log
from sentiment_tf.predictions import POLARITIES

# Numeric labels that encode two or three polarities, not a subset of a finer scale.
_POLARITY_CODES = ([0, 1], [-1, 1], [0, 2], [0, 4], [-1, 0, 1], [0, 1, 2], [0, 2, 4])
_RATING_RANGES = ((0, 1), (-1, 1), (-2, 2), (0, 4), (1, 5), (0, 5), (-3, 3), (-5, 5), (1, 10), (0, 10), (0, 100))


class LabelMapping(NamedTuple):
    """The classes on which a data set and a model can be compared."""

    names: tuple[str, ...]
    groups: ClassGroups  # The model class indices of each label.
    class_indices: list[int]  # Each row's index in `names`, or -1 if the model has no class for it.


def map_labels(dataset: TextDataset, scale: LabelScale, classes: Sequence[str] = ()) -> LabelMapping:
    """Map the labels of `dataset`, which `classes` may list from negative to positive, to `scale`, and log how."""
    keys = {normalize_label(label) for label in set(classes or dataset.labels)}
    model_keys = set(map(normalize_label, scale.names))
    is_numeric = all(map(is_number, keys))
    # To a model with more classes, `negative` or a code such as 0 of 0/1 is a whole polarity.
    is_coarser = sorted(map(float, keys)) in _POLARITY_CODES if is_numeric else keys <= set(POLARITIES)
    is_by_name = keys <= model_keys and not (is_coarser and len(scale) > 3 and scale.ordered)
    # A number means what `classes` or the words beside it say, which may not be what it meant to the model.
    is_redefined = is_numeric and len(keys) == len(scale) and (classes or any(map(get_word_rank, set(dataset.labels))))
    if not scale.ordered or (is_by_name and not is_redefined):
        encode_labels(dataset, classes or scale.names)
        return LabelMapping(scale.names, scale.get_identity_groups(), encode_labels(dataset, scale.names))
    if classes and (is_numeric or not keys <= model_keys):
        labels = tuple(classes)
        levels = _spread_levels(len(labels))
    else:
        labels = collect_class_names(dataset)
        if not (levels := _find_levels(labels, len(scale))):
            raise InputError(
                t"{dataset.source}: can't tell how the labels {', '.join(map(repr, labels[:12]))} map to the classes "
                t"{', '.join(scale.names[:12])}; list the labels, most negative first, in {Setting('classes')}, "
                t"or select another column with {Setting('label_column')}"
            )
    names, groups, label_indices = _find_shared_classes(labels, levels, scale)
    class_indices = [label_indices[index] for index in encode_labels(dataset, labels)]
    if max(class_indices) < 0:
        raise InputError(f"{dataset.source}: every label is neutral, and the model has no neutral class")
    descriptions = []
    for index in sorted(set(label_indices), key=lambda index: levels[label_indices.index(index)]):
        members = [label for label, label_index in zip(labels, label_indices, strict=True) if label_index == index]
        target = " or ".join(scale.names[member] for member in groups[index]) if index >= 0 else "skipped"
        descriptions.append(f"{', '.join(members[:5])}{', ...' * (len(members) > 5)} -> {target}")
    log(f"{dataset.source}: {'; '.join(descriptions)}")
    return LabelMapping(names, groups, class_indices)


def _find_levels(names: Sequence[str], model_class_count: int) -> list[int]:
    """Return the level that each of `names` states, or [] if they have no order or fit two rating scales."""
    ranks = [rank for name in names if (rank := get_word_rank(name)) is not None]
    order = sort_classes(names)
    if len(ranks) == len(names):
        # Beside `somewhat positive`, plain `positive` is the strong class.
        step = 0.5 if max(map(abs, ranks)) == 1 and 0.5 in map(abs, ranks) else 1
        return [_round_to_level(0.5 + math.copysign(math.ceil(abs(rank) / step), rank) / 4) for rank in ranks]
    if not order:
        return []
    values = [float(normalize_label(name)) for name in names]
    is_reversed = float(normalize_label(order[0])) > min(values)
    if sorted(values) not in _POLARITY_CODES and (rating_range := _find_rating_range(sorted(values))):
        low, high = reversed(rating_range) if is_reversed else rating_range
        return [_round_to_level((value - low) / (high - low)) for value in values]
    if sorted(values) in _POLARITY_CODES or sorted(values) == list(range(1, model_class_count + 1)):
        return [_spread_levels(len(names))[order.index(name)] for name in names]
    return []


def _find_rating_range(values: Sequence[float]) -> tuple[float, float] | None:
    """Return the ends of the rating scale that sorted `values` come from, unless they could come from two."""
    if values[0] == 0.5 and 4 < values[-1] <= 5:
        return 1, 5  # Half stars.
    if list(values) == [1, 2, 3, 4, 5, 6, 7]:
        return 1, 7
    ranges = [(low, high) for low, high in _RATING_RANGES if low <= values[0] and values[-1] <= high]
    if (values[0], values[-1]) in ranges:
        return values[0], values[-1]
    # Integers without their extremes may be 0 to 4 or 1 to 5.
    return ranges[0] if ranges and (values[-1] > 4 or not all(value.is_integer() for value in values)) else None


def _round_to_level(fraction: float) -> int:
    """Return the level nearest to `fraction` of a scale. A tie, such as 3.5 stars, rounds away from neutral."""
    distance = min(2, math.floor(abs(4 * fraction - 2) + 0.5 + 1e-9))
    return 2 + distance if fraction > 0.5 else 2 - distance


def _spread_levels(count: int) -> list[int]:
    return {2: [1, 3], 3: [1, 2, 3]}.get(count) or [_round_to_level(index / (count - 1)) for index in range(count)]


def _find_shared_classes(
    labels: Sequence[str], levels: list[int], scale: LabelScale
) -> tuple[tuple[str, ...], ClassGroups, list[int]]:
    """Return the names and groups of a `LabelMapping`, and each label's index among them."""
    model_levels = _spread_levels(len(scale))
    if levels == model_levels:
        return scale.names, scale.get_identity_groups(), list(range(len(scale)))
    shared_levels = sorted(set(model_levels))
    if len(scale) <= 3 or not {0, 4} & set(levels):
        levels = [min(max(level, 1), 3) for level in levels]
        model_levels = [min(max(level, 1), 3) for level in model_levels]
        shared_levels = [1, 2, 3] if 2 in model_levels and (2 in levels or len(scale) == 3) else [1, 3]
    groups = tuple(
        tuple(index for index, level in enumerate(model_levels) if level == shared_level)
        for shared_level in shared_levels
    )
    label_indices = [shared_levels.index(level) if level in shared_levels else -1 for level in levels]
    names = tuple("/".join(scale.names[index] for index in group) for group in groups)
    if max(map(len, groups)) > 1 and sorted(label_indices) == list(range(len(shared_levels))):
        names = tuple(labels[label_indices.index(index)] for index in range(len(shared_levels)))
    elif max(map(len, groups)) > 1 and len(shared_levels) <= 3:
        names = tuple(POLARITIES[level - 1] for level in shared_levels)
    return names, groups, label_indices
