"""Running a graph without intra-op parallelism, in a process whose thread settings belong to the host program.

A tree model's matrix products are small, so splitting each over threads costs more than it saves. TensorFlow's
intra-op setting is process-wide, but a `tf.data` pipeline has its own, which applies to any function that it maps.
"""

import os
from collections.abc import Callable, Sequence

import tensorflow as tf
from numpy.typing import ArrayLike

from sentiment_tf.runtime import get_cpu_count


def has_intra_op_threads() -> bool:
    """Return whether TensorFlow may split one op over several threads in this process."""
    thread_count = tf.config.threading.get_intra_op_parallelism_threads()
    return (thread_count or int(os.environ.get("TF_NUM_INTRAOP_THREADS", 0)) or get_cpu_count()) > 1


def disable_intra_op_threads(
    function: Callable[..., tf.Tensor], input_specs: Sequence[tf.TensorSpec]
) -> Callable[..., tf.Tensor]:
    """Return `function` with each op on one thread, and independent ops in parallel. Each call runs it exactly once."""
    inputs = [
        tf.Variable(tf.zeros([], spec.dtype), trainable=False, shape=tf.TensorShape(None)) for spec in input_specs
    ]

    def call_function(_: tf.Tensor) -> tf.Tensor:
        return function(*(tf.ensure_shape(value, spec.shape) for value, spec in zip(inputs, input_specs, strict=True)))

    options = tf.data.Options()
    options.threading.max_intra_op_parallelism = 1
    options.threading.private_threadpool_size = get_cpu_count()
    options.autotune.enabled = False
    options.experimental_optimization.apply_default_optimizations = False
    options.experimental_optimization.inject_prefetch = False  # It would run `function` before it is called.
    dataset = tf.data.Dataset.from_tensors(0).repeat()
    dataset = dataset.map(tf.autograph.experimental.do_not_convert(call_function), synchronous=True)
    iterator = iter(dataset.with_options(options))

    def run_function(*values: ArrayLike) -> tf.Tensor:
        for variable, value in zip(inputs, values, strict=True):
            variable.assign(value)
        return iterator.get_next()

    return run_function
