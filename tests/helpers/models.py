"""Small models, and assertions on their outputs."""

import json
from types import SimpleNamespace

import numpy as np


def build_network(vocabulary, **settings):
    """An untrained model with the treebank's classes."""
    from sentiment_tf.config.schema import ModelConfig
    from sentiment_tf.data.label_scale import LabelScale
    from sentiment_tf.model_format.assets import serialize_vocabulary
    from sentiment_tf.models.network import Network
    from sentiment_tf.models.parser import Parser
    from sentiment_tf.models.spec import ModelSpec
    from sentiment_tf.trees.example import FINE_CLASSES

    model_spec = ModelSpec(
        ModelConfig(**settings), LabelScale.from_names(FINE_CLASSES), serialize_vocabulary(vocabulary)
    )
    return Parser(model_spec) if model_spec.model_config.model_type.is_parser else Network(model_spec)


def build_task(model, trees, **settings):
    """The task that trains `model` on `trees`, which are also its dev set."""
    from sentiment_tf.config.schema import TrainingConfig
    from sentiment_tf.inference.preprocessing import encode_corpus
    from sentiment_tf.training.dataset import DatasetSplits
    from sentiment_tf.training.targets import build_targets
    from sentiment_tf.training.tasks import ParsingTask, SentimentTask

    training_config = TrainingConfig(**settings)
    corpus = encode_corpus(trees, model.embedder)
    repeats = np.ones(len(trees))
    if model.model_spec.model_config.model_type.is_parser:
        return ParsingTask(model, corpus, repeats, trees, training_config)
    datasets = [DatasetSplits(trees, trees, model.scale.get_identity_groups())]
    targets = build_targets(datasets, [None] * len(trees), model.scale, training_config, include_aspects=False)
    data = SimpleNamespace(datasets=datasets, head_only=False)
    return SentimentTask(model, corpus, repeats, targets, data, training_config)


def stack_probabilities(predictions):
    return np.array([list(prediction["probabilities"].values()) for prediction in predictions])


def assert_same_run(actual_directory, expected_directory, tolerance=0.0):
    """Assert that two model directories have the same weights, checkpoint and best step."""
    for file_name in ("weights.npz", "state.npz"):
        with np.load(actual_directory / file_name) as actual, np.load(expected_directory / file_name) as expected:
            assert actual.files == expected.files
            for key in set(actual.files) - {"progress"}:
                if tolerance and actual[key].dtype == np.int8:  # A value near a rounding boundary may differ by 1.
                    assert np.abs(actual[key].astype(int) - expected[key]).max() <= 1
                else:
                    np.testing.assert_allclose(actual[key], expected[key], rtol=tolerance, atol=tolerance, err_msg=key)
    actual = json.loads((actual_directory / "metrics.json").read_text())
    expected = json.loads((expected_directory / "metrics.json").read_text())
    for key in ("finished", "step", "best_step", "best_dev_score"):
        assert actual[key] == expected[key]
