"""Targets, and the loss that they define."""

import numpy as np
import pytest
from scipy.special import softmax

from sentiment_tf.config.schema import TrainingConfig
from sentiment_tf.data.label_scale import LabelScale
from sentiment_tf.training.dataset import DatasetSplits
from sentiment_tf.training.targets import build_targets, compute_logit_adjustments, mix_targets
from tests.helpers.models import build_network, build_task
from tests.helpers.random_networks import build_batch, create_random_state
from tests.helpers.treebank import parse_trees

SCALE = LabelScale.from_names(("negative", "positive"))


def test_coarse_label_loss_is_marginal_log_likelihood():
    network = build_network(["", "a"], embedding_size=4, hidden_size=4)
    network.head.bias.assign(np.arange(5.0))  # The other weights give states of zero.
    brackets = ["(0 a)", "(1 a)"]
    trees = parse_trees(*brackets)
    task = build_task(network, trees)
    dataset = DatasetSplits(trees, trees, ((0, 1), (3, 4)))
    targets = build_targets([dataset], [None] * 2, network.scale, task.training_config, include_aspects=False)
    loss = task.compute_loss(build_batch(network, brackets), targets, create_random_state()).loss
    probabilities = softmax(np.arange(5.0))
    assert float(loss) == pytest.approx(-np.log(probabilities[:2].sum() * probabilities[3:].sum()), rel=1e-5)


@pytest.mark.parametrize(
    ("balance", "match_dev", "expected_ratios"), [(0, False, [1, 1]), (1, False, [1.8, 0.2]), (0, True, [1.8, 0.2])]
)
def test_logit_adjustments_are_log_ratios_of_frequency_to_prior(balance, match_dev, expected_ratios):
    trees = parse_trees(*["(0 a)"] * 89, *["(1 a)"] * 9)
    dataset = DatasetSplits(trees, trees[80:], SCALE.get_identity_groups())
    np.testing.assert_allclose(np.exp(compute_logit_adjustments(dataset, SCALE, balance, match_dev)), expected_ratios)


def test_dataset_weight_applies_without_dev_set():
    groups = SCALE.get_identity_groups()
    datasets = [DatasetSplits(parse_trees("(0 a)", "(1 a)"), [], groups), DatasetSplits([], [], groups)]
    targets = build_targets(datasets, [None] * 2, SCALE, TrainingConfig(data_weights=(3,)), include_aspects=False)
    np.testing.assert_array_equal(targets.label_weights, 3 * np.eye(2))


def test_mix_targets_interpolates_labelled_rows_and_replaces_unlabelled_ones():
    gold_targets = np.array([[1.0, 0.0], [0.0, 0.0]])
    soft_targets = np.array([[0.2, 0.8], [0.3, 0.7]])
    np.testing.assert_allclose(mix_targets(gold_targets, soft_targets, 0.25), [[0.8, 0.2], [0.3, 0.7]])
