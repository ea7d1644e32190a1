"""The order and batches of an epoch."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sentiment_tf.training.sampler import count_steps_per_epoch, plan_epoch, sample_epoch


@given(st.lists(st.integers(1, 50), min_size=1, max_size=70), st.integers(1, 30), st.integers(1, 5), st.booleans())
def test_epoch_uses_every_text_once(lengths, batch_size, shard_count, is_padded):
    lengths = np.array(lengths)
    indices = sample_epoch(lengths, np.ones(len(lengths)), batch_size, 1, 0)
    plan, unsharded = (
        plan_epoch(indices, lengths, lengths // 2, batch_size, count, is_padded) for count in (shard_count, 1)
    )
    assert sorted(plan.example_indices) == list(range(len(lengths)))
    assert plan.example_indices.tolist() == unsharded.example_indices.tolist()
    assert plan.shard_boundaries[:, 0].tolist() == list(range(0, len(lengths), batch_size))
    assert plan.shard_boundaries[:, -1].tolist() == [*plan.shard_boundaries[1:, 0], len(lengths)]
    assert (np.diff(plan.shard_boundaries) >= 0).all()


@given(st.lists(st.integers(1, 9000), min_size=1, max_size=40), st.integers(1, 30), st.sampled_from([0.01, 0.3, 2.5]))
def test_step_count_is_same_in_every_epoch(lengths, batch_size, repeat):
    lengths = np.array(lengths)
    repeats = np.full(len(lengths), repeat)
    for epoch in range(3):
        plan = plan_epoch(sample_epoch(lengths, repeats, batch_size, 1, epoch), lengths, lengths, batch_size, 1)
        assert len(plan.shard_boundaries) == count_steps_per_epoch(lengths, repeats, batch_size)
        assert (np.diff(plan.shard_boundaries) > 0).all()


def test_sample_epoch_follows_repeats():
    repeats = np.repeat([0.25, 2, 0], 1000)
    epochs = [sample_epoch(np.ones(3000), repeats, 10, 1, epoch) for epoch in range(4)]
    quarter_counts, double_counts, zero_counts = np.bincount(np.concatenate(epochs), minlength=3000).reshape(3, -1)
    assert (quarter_counts == 1).mean() > 0.95
    assert (double_counts == 8).mean() > 0.9
    assert not zero_counts.any()


def test_step_has_bounded_token_count():
    lengths = np.array([22_000] * 18 + [3_000] * 30 + [10] * 100)
    plan = plan_epoch(sample_epoch(lengths, np.ones(148), 16, 1, 0), lengths, lengths, 16, 2)
    assert len(plan.shard_boundaries) == count_steps_per_epoch(lengths, np.ones(148), 16)
    assert (
        max(lengths[plan.example_indices[start:end]].sum() for start, end in plan.shard_boundaries[:, ::2])
        < 16_000 + 22_000
    )
