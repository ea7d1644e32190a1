"""The exponential moving average of the weights that `average_epochs` evaluates and saves."""

import contextlib
from collections.abc import Iterator

import tensorflow as tf


class WeightAverage:
    """An average with a decay of `1 - 1 / window_size`. With a `window_size` of 1 or less it is disabled."""

    def __init__(self, weights: dict[str, tf.Variable], window_size: float) -> None:
        self._weights = weights if window_size > 1 else {}
        self._window_size = window_size
        self.slots = {
            f"{name}/average": tf.Variable(weight.read_value(), trainable=False)
            for name, weight in self._weights.items()
        }

    @contextlib.contextmanager
    def update_and_swap(self, update_count: int) -> Iterator[None]:
        """Make update number `update_count`, and assign the average to the weights for the duration of the block."""
        original_values = [weight.read_value() for weight in self._weights.values()]
        for weight, average in zip(self._weights.values(), self.slots.values(), strict=True):
            # An arithmetic mean until the window is full, so that the initial weights do not contribute.
            weight.assign(average.assign_add((weight - average) / min(update_count, self._window_size)))
        yield
        for weight, values in zip(self._weights.values(), original_values, strict=True):
            weight.assign(values)
