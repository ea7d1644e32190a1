"""Matrix products with bfloat16 operands, for mixed-precision training. Weights and states stay float32."""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar

import tensorflow as tf

_uses_bfloat16: ContextVar[bool] = ContextVar("uses_bfloat16", default=False)


@contextlib.contextmanager
def use_bfloat16_products(is_enabled: bool) -> Iterator[None]:
    """If `is_enabled`, `multiply_matrices` computes in bfloat16 within the block."""
    token = _uses_bfloat16.set(is_enabled)
    try:
        yield
    finally:
        _uses_bfloat16.reset(token)


def cast_operand(matrix: tf.Tensor) -> tf.Tensor:
    """Return `matrix` in the dtype of the products. Call it before a loop, so that a kernel is cast only once."""
    return tf.cast(matrix, tf.bfloat16) if _uses_bfloat16.get() else matrix


def multiply_matrices(left: tf.Tensor, right: tf.Tensor, transpose_left: bool = False) -> tf.Tensor:
    """Return the float32 product of two matrices."""
    return tf.cast(tf.matmul(cast_operand(left), cast_operand(right), transpose_a=transpose_left), tf.float32)
