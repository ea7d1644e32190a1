"""The assignment of examples to epochs, steps and shards."""

from typing import NamedTuple

import numpy as np

_MAX_TOKENS_PER_STEP = 16_000  # Approximate; it bounds a step's memory.
_MIN_TOKENS_PER_SLOT = 16  # So that a batch size above 1,000, as on a GPU, still enlarges the step.
_TOKENS_PER_LEVEL = 1.5  # The cost of one more loop iteration. The last shard, with the deepest trees, is smaller.
_BATCHES_PER_BUCKET = 32  # For a padded model, examples are sorted by length within this many batches.


class EpochPlan(NamedTuple):
    """Shard `k` of step `s` is `example_indices[shard_boundaries[s, k] : shard_boundaries[s, k + 1]]`."""

    example_indices: np.ndarray  # [sampled examples]
    shard_boundaries: np.ndarray  # [steps, shards + 1]


def _compute_batch_slots(lengths: np.ndarray, batch_size: int) -> np.ndarray:
    """Return each example's batch slots: `ceil(length * batch_size / max_tokens)`, in [1, batch_size]."""
    max_tokens = max(_MAX_TOKENS_PER_STEP, _MIN_TOKENS_PER_SLOT * batch_size)
    return np.clip(-(-lengths.astype(np.int64) * batch_size // max_tokens), 1, batch_size)


def count_steps_per_epoch(lengths: np.ndarray, repeats: np.ndarray, batch_size: int) -> int:
    """Return the number of batches in an epoch. `lengths` and `repeats` are `[examples]`."""
    return int(-(-(_compute_batch_slots(lengths, batch_size) * repeats).sum() // batch_size))


def sample_epoch(lengths: np.ndarray, repeats: np.ndarray, batch_size: int, seed: int, epoch: int) -> np.ndarray:
    """Return an epoch's shuffled example indices. An example with 0.25 `repeats` occurs in every fourth epoch.

    `lengths` and `repeats` are `[examples]`.
    """
    phases = np.random.default_rng(seed).random(len(repeats))
    counts = np.floor(phases + repeats * (epoch + 1)) - np.floor(phases + repeats * epoch)
    indices = np.random.default_rng((seed, epoch)).permutation(np.repeat(np.arange(len(repeats)), counts.astype(int)))
    if np.array_equal(counts, repeats):
        return indices
    # Every epoch has the same number of steps, so the sample is truncated, or extended cyclically.
    slot_count = count_steps_per_epoch(lengths, repeats, batch_size) * batch_size
    indices = np.resize(indices if len(indices) else np.flatnonzero(repeats), slot_count)
    return indices[np.cumsum(_compute_batch_slots(lengths[indices], batch_size)) <= slot_count]


def plan_epoch(
    indices: np.ndarray,
    lengths: np.ndarray,
    level_counts: np.ndarray,
    batch_size: int,
    shard_count: int,
    is_padded: bool = False,
) -> EpochPlan:
    """Split the sampled `indices` into batches, and each batch into shards of equal cost, sorted by `level_counts`.

    `lengths` and `level_counts` are `[examples]`. The batches do not depend on `shard_count`. With `is_padded`, a
    batch holds examples of similar length.
    """
    if is_padded:
        indices = _bucket_by_length(indices, lengths, batch_size)
    batch_ids = (np.cumsum(_compute_batch_slots(lengths[indices], batch_size)) - 1) // batch_size
    indices = indices[np.lexsort((level_counts[indices], batch_ids))]

    starts = np.searchsorted(batch_ids, np.arange(batch_ids[-1] + 1))
    ends = np.append(starts[1:], len(indices))
    token_offsets = np.concatenate([[0], np.cumsum(lengths[indices])])
    midpoints = (token_offsets[:-1] + token_offsets[1:]) / 2
    extra_levels = level_counts[indices[ends - 1]] - level_counts[indices[(starts + ends) // 2]]
    costs = token_offsets[ends] - token_offsets[starts] + _TOKENS_PER_LEVEL * extra_levels
    boundary_offsets = token_offsets[starts, None] + costs[:, None] * np.arange(shard_count + 1) / shard_count
    boundaries = np.minimum(np.searchsorted(midpoints, boundary_offsets), ends[:, None])
    return EpochPlan(indices.astype(np.int32), boundaries.astype(np.int32))


def _bucket_by_length(indices: np.ndarray, lengths: np.ndarray, batch_size: int) -> np.ndarray:
    """Sort `indices` by length within each bucket, then shuffle the order of the full batches.

    `indices` is `[sampled examples]`, and indexes `lengths`, `[examples]`.
    """
    rng = np.random.default_rng(indices[:batch_size])  # `indices` is itself a function of the seed and the epoch.
    bucket_ids = np.arange(len(indices)) // (batch_size * _BATCHES_PER_BUCKET)
    indices = indices[np.lexsort((lengths[indices], bucket_ids))]
    end = len(indices) // batch_size * batch_size
    indices[:end] = rng.permutation(indices[:end].reshape(-1, batch_size)).ravel()
    return indices
