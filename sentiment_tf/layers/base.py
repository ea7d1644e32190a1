"""The base class of all layers, and the affine layer.

A model directory stores each weight under its path of attribute names, so renaming an attribute that holds a layer or
a weight changes the model format.
"""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import Any

import keras
import tensorflow as tf

from sentiment_tf.ops.precision import multiply_matrices

type Shape = Sequence[int | None]
type Initializer = str | Callable[..., object]
type ProjectionHook = Callable[[Projection, tf.Tensor], tf.Tensor]

_projection_hook: ContextVar[ProjectionHook | None] = ContextVar("projection_hook", default=None)


class Layer(keras.layers.Layer):
    """A layer that computes in float32 under any global Keras policy: float16 errors accumulate in a deep tree."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})
        self.supports_jit = False  # XLA needs static shapes, and levels differ in size.


@keras.saving.register_keras_serializable("sentiment_tf")
class Projection(Layer):
    """`x W + b`. If all recurrent weights of a cell are projections, `scan_levels` uses its fast gradient."""

    def __init__(
        self, units: int, use_bias: bool = True, initializer: Initializer = "glorot_uniform", **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.units = units
        self.use_bias = use_bias
        self.initializer = keras.initializers.get(initializer)

    def build(self, input_shape: Shape) -> None:
        self.kernel = self.add_weight((input_shape[-1], self.units), self.initializer, name="kernel")
        self.bias: keras.Variable = self.add_weight((self.units,), "zeros", name="bias") if self.use_bias else None

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        if len(inputs.shape) != 2:
            flat_outputs = self.call(tf.reshape(inputs, [-1, inputs.shape[-1]]))
            outputs = tf.reshape(flat_outputs, tf.concat([tf.shape(inputs)[:-1], [self.units]], 0))
            return tf.ensure_shape(outputs, [*inputs.shape[:-1], self.units])
        hook = _projection_hook.get()
        return hook(self, inputs) if hook else apply_affine(inputs, *(weight.value for weight in self.weights))

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (*input_shape[:-1], self.units)

    def get_config(self) -> dict[str, Any]:
        initializer = keras.initializers.serialize(self.initializer)
        return {**super().get_config(), "units": self.units, "use_bias": self.use_bias, "initializer": initializer}


def build_projection(input_size: int, units: int, initializer: Initializer = "glorot_uniform") -> Projection:
    """Return a `Projection` whose weights already exist."""
    projection = Projection(units, initializer=initializer)
    projection.build([input_size])
    return projection


def build_classifier(input_size: int, class_count: int) -> Projection:
    """Return a built `Projection` whose initial logits are near zero."""
    return build_projection(input_size, class_count, keras.initializers.RandomNormal(stddev=0.01))


@contextlib.contextmanager
def intercept_projections(hook: ProjectionHook | None) -> Iterator[None]:
    """Within the block, a `Projection` returns `hook(projection, inputs)` in place of its own product."""
    token = _projection_hook.set(hook)
    try:
        yield
    finally:
        _projection_hook.reset(token)


def apply_affine(inputs: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor | None = None) -> tf.Tensor:
    """Return `inputs @ kernel + bias` for `[rows, input size]` inputs, as two ops.

    If Grappler fused them, oneDNN would compile and cache a kernel for every row count, which halves the speed and
    doubles the memory. The shape check between the ops prevents the fusion.
    """
    product = multiply_matrices(inputs, kernel)
    return product if bias is None else tf.nn.bias_add(tf.ensure_shape(product, product.shape), bias)
