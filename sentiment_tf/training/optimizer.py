"""AdaGrad and Adam on TensorFlow's fused kernels.

Keras's optimizers make several passes over each weight and densify an embedding table's gradient. These update only
the rows that a step used, so the cost of a step is independent of the vocabulary size.
"""

import tensorflow as tf

from sentiment_tf.config.schema import TrainingConfig

type Gradient = tf.Tensor | tf.IndexedSlices

_BETA1 = 0.9
_BETA2 = 0.999
_EPSILON = 1e-8
_WARM_UP_FRACTION = 0.05


class Optimizer:
    """Updates those of `weights` whose entry in `rate_multipliers` is not 0. The schedule spans `total_steps`."""

    def __init__(
        self,
        weights: dict[str, tf.Variable],
        rate_multipliers: dict[str, float],
        training_config: TrainingConfig,
        total_steps: int,
    ) -> None:
        self._config = training_config
        self._total_steps = total_steps
        self._rate_multipliers = rate_multipliers
        self.weights = {name: weight for name, weight in weights.items() if rate_multipliers[name]}
        # `state.npz` stores the second moment as `squares` and the first as `means`.
        slot_names = ("squares",) if training_config.optimizer == "adagrad" else ("squares", "means")
        self.slots = {
            f"{name}/{slot_name}": tf.Variable(tf.zeros(weight.shape), trainable=False)
            for name, weight in self.weights.items()
            for slot_name in slot_names
        }

    def apply_gradients(self, gradients: dict[str, Gradient], step: tf.Tensor) -> tf.Tensor:
        """Update the weights and return the global gradient norm. A sparse gradient must have unique indices."""
        config = self._config
        step_count = tf.cast(step + 1, tf.float32)
        gradient_values = [
            gradient.values if isinstance(gradient, tf.IndexedSlices) else gradient for gradient in gradients.values()
        ]
        norm = tf.sqrt(2 * tf.add_n([tf.nn.l2_loss(values) for values in gradient_values]))
        base_rate = tf.constant(config.learning_rate, tf.float32)
        if config.schedule == "linear":
            progress = step_count / (self._total_steps + 1)
            base_rate *= tf.minimum(progress / _WARM_UP_FRACTION, (1 - progress) / (1 - _WARM_UP_FRACTION))
        for (name, gradient), values in zip(gradients.items(), gradient_values, strict=True):
            if config.clip_norm:
                values = values * (config.clip_norm / tf.maximum(norm, config.clip_norm))
            rate = base_rate * self._rate_multipliers[name]
            if isinstance(gradient, tf.IndexedSlices):
                self._apply_sparse(name, gradient.indices, values, rate, step_count)
                continue
            if config.l2 and values.shape.rank > 1:
                values = values + config.l2 * self.weights[name]
            self._apply_dense(name, values, rate, step_count)
        return norm

    def _apply_dense(self, name: str, gradient: tf.Tensor, rate: tf.Tensor, step_count: tf.Tensor) -> None:
        arguments = {"var": self.weights[name].handle, "lr": rate, "epsilon": _EPSILON, "grad": gradient}
        second_moments = self.slots[f"{name}/squares"].handle
        if self._config.optimizer == "adagrad":
            tf.raw_ops.ResourceApplyAdagradV2(accum=second_moments, **arguments)
            return
        tf.raw_ops.ResourceApplyAdam(
            m=self.slots[f"{name}/means"].handle,
            v=second_moments,
            beta1=_BETA1,
            beta2=_BETA2,
            beta1_power=_BETA1**step_count,
            beta2_power=_BETA2**step_count,
            **arguments,
        )

    def _apply_sparse(
        self, name: str, rows: tf.Tensor, gradient: tf.Tensor, rate: tf.Tensor, step_count: tf.Tensor
    ) -> None:
        """Update the `[n]` rows of a weight, given their `[n, size]` gradient."""
        weight = self.weights[name].handle
        second_moments = self.slots[f"{name}/squares"]
        if self._config.optimizer == "adagrad":
            tf.raw_ops.ResourceSparseApplyAdagradV2(
                var=weight, accum=second_moments.handle, lr=rate, epsilon=_EPSILON, grad=gradient, indices=rows
            )
            return
        first_moments = self.slots[f"{name}/means"]
        m = _BETA1 * tf.gather(first_moments, rows) + (1 - _BETA1) * gradient
        v = _BETA2 * tf.gather(second_moments, rows) + (1 - _BETA2) * tf.square(gradient)
        step_size = rate * tf.sqrt(1 - _BETA2**step_count) / (1 - _BETA1**step_count)
        tf.raw_ops.ResourceScatterUpdate(resource=first_moments.handle, indices=rows, updates=m)
        tf.raw_ops.ResourceScatterUpdate(resource=second_moments.handle, indices=rows, updates=v)
        tf.raw_ops.ResourceScatterSub(resource=weight, indices=rows, updates=step_size * m / (tf.sqrt(v) + _EPSILON))
