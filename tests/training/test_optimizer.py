"""The optimizer against Keras's."""

import keras
import numpy as np
import pytest
import tensorflow as tf

from sentiment_tf.config.schema import TrainingConfig
from sentiment_tf.training.optimizer import Optimizer

STEP_COUNT = 24  # The linear schedule's warm-up then includes the first step.
LEARNING_RATE = 0.05
SHAPES = {"kernel": (3, 2), "bias": (2,), "table": (4, 2)}
RATE_MULTIPLIERS = {"kernel": 1.0, "bias": 1.0, "table": 0.5}
USED_ROWS = [3, 0, 2]


def create_keras_optimizer(name):
    if name == "adam":
        return keras.optimizers.Adam(epsilon=1e-8)
    return keras.optimizers.Adagrad(initial_accumulator_value=0, epsilon=1e-16)


@pytest.mark.parametrize("name", ["adam", "adagrad"])
@pytest.mark.parametrize("overrides", [{}, {"l2": 0.3, "clip_norm": 2.0, "schedule": "linear"}], ids=str)
def test_optimizer_matches_keras(name, overrides):
    rng = np.random.default_rng(0)
    config = TrainingConfig(**{"optimizer": name, "learning_rate": LEARNING_RATE, "l2": 0} | overrides)
    initial_values = {key: rng.normal(size=shape).astype(np.float32) for key, shape in SHAPES.items()}
    weights = {key: tf.Variable(values) for key, values in initial_values.items()}
    optimizer = Optimizer(weights, RATE_MULTIPLIERS, config, STEP_COUNT)
    expected_weights = {key: keras.Variable(values) for key, values in initial_values.items()}
    keras_optimizers = {key: create_keras_optimizer(name) for key in SHAPES}
    for step in range(STEP_COUNT):
        gradients = {key: rng.normal(size=shape).astype(np.float32) for key, shape in SHAPES.items()}
        gradients["table"][1] = 0  # The row that is not in USED_ROWS.
        sparse_gradient = tf.IndexedSlices(tf.constant(gradients["table"][USED_ROWS]), tf.constant(USED_ROWS))
        tensors = {key: tf.constant(gradient) for key, gradient in gradients.items()} | {"table": sparse_gradient}
        norm = optimizer.apply_gradients(tensors, step)

        expected_norm = np.sqrt(sum((gradient**2).sum() for gradient in gradients.values()))
        assert float(norm) == pytest.approx(expected_norm, rel=1e-5)
        clip_scale = min(1, config.clip_norm / expected_norm) if config.clip_norm else 1
        progress = (step + 1) / (STEP_COUNT + 1)
        schedule_scale = np.interp(progress, [0, 0.05, 1], [0, 1, 0]) if config.schedule == "linear" else 1
        for key, gradient in gradients.items():
            penalty = config.l2 * expected_weights[key].numpy() if key == "kernel" else 0
            keras_optimizer = keras_optimizers[key]
            keras_optimizer.learning_rate = LEARNING_RATE * RATE_MULTIPLIERS[key] * schedule_scale
            keras_optimizer.apply([tf.constant(gradient * clip_scale + penalty, tf.float32)], [expected_weights[key]])
    for key, weight in weights.items():
        np.testing.assert_allclose(weight.numpy(), expected_weights[key].numpy(), atol=2e-5, err_msg=key)
