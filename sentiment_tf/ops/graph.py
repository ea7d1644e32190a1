"""Tracing functions, and processing a large input as cache-sized chunks that run in parallel inside one graph."""

import contextlib
import functools
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import tensorflow as tf
from tensorflow.python.eager import context

from sentiment_tf.ops.spans import find_true_indices

_GRAPPLER_PASSES = ("pruning", "function", "common_subgraph_elimination", "dependency")


def has_gpu() -> bool:
    return bool(tf.config.list_logical_devices("GPU"))


def map_chunks[Tensors](
    compute_chunk: Callable[[tf.Tensor, tf.Tensor], Tensors],
    costs: tf.Tensor,
    max_chunk_cost: tf.Tensor | int,
    row_specs: Tensors,
) -> Tensors:
    """Call `compute_chunk(start, end)` on ranges of items, and concatenate the results along axis 0.

    A range ends with the item whose entry in the `[items]` costs crosses a multiple of `max_chunk_cost`. `row_specs`
    has the structure of a result, with the `tf.TensorSpec` of one row in place of each tensor. `compute_chunk` must
    have no side effects.
    """
    chunk_ids = tf.cumsum(tf.cast(costs, tf.int64), exclusive=True) // tf.cast(max_chunk_cost, tf.int64)
    boundaries = tf.concat([[0], find_true_indices(chunk_ids[1:] != chunk_ids[:-1]) + 1, [tf.size(costs)]], 0)
    chunk_count = tf.size(boundaries) - 1

    def write_chunk(index: tf.Tensor, arrays: list[tf.TensorArray]) -> tuple[tf.Tensor, list[tf.TensorArray]]:
        results = tf.nest.flatten(compute_chunk(boundaries[index], boundaries[index + 1]))
        return index + 1, [array.write(index, result) for array, result in zip(arrays, results, strict=True)]

    arrays = [
        tf.TensorArray(spec.dtype, chunk_count, infer_shape=False, element_shape=[None, *spec.shape])
        for spec in tf.nest.flatten(row_specs)
    ]
    parallel_iterations = 2 * (os.cpu_count() or 1)
    with _disable_automatic_control_dependencies():
        _, arrays = tf.while_loop(
            lambda index, _: index < chunk_count, write_chunk, (0, arrays), parallel_iterations=parallel_iterations
        )
    return tf.nest.pack_sequence_as(row_specs, [array.concat() for array in arrays])


@contextlib.contextmanager
def _disable_automatic_control_dependencies() -> Iterator[None]:
    """Trace loop bodies without control outputs. TensorFlow has no public switch for this.

    By default each variable read is a control output, so an iteration must finish before the next one can start.
    """
    graph = tf.compat.v1.get_default_graph()
    was_enabled = graph._add_control_dependencies
    graph._add_control_dependencies = False
    try:
        yield
    finally:
        graph._add_control_dependencies = was_enabled


def compute_if[Tensors](condition: tf.Tensor, compute: Callable[[], Tensors], default: Tensors) -> Tensors:
    """Return `compute()` if the scalar `condition` is true, and else `default`, whose row counts may differ.

    It is a loop of at most one iteration: under `use_single_thread`, `tf.cond` waits for a second thread of the pool,
    and concurrent calls deadlock.
    """
    shapes = tf.nest.map_structure(lambda values: tf.TensorShape([None, *values.shape[1:]]), default)
    return tf.while_loop(
        lambda is_pending, _: is_pending,
        lambda *_: (False, compute()),
        (condition, default),
        (tf.TensorShape([]), shapes),
        parallel_iterations=1,
    )[1]


@contextlib.contextmanager
def configure_graph_calls(use_single_thread: bool = False) -> Iterator[None]:
    """Optimize the functions that this thread calls with `_GRAPPLER_PASSES` alone. The public switch is process-wide.

    The other passes triple the time of a function's first call, and gain little on graphs with dynamic shapes.
    `use_single_thread` runs the ops in sequence, which is faster if they are tiny. It needs a graph that is wholly on
    the CPU and has no `tf.cond`.
    """
    eager_context = context.context()
    options = eager_context.function_call_options
    eager_context.function_call_options = _derive_call_options(options.config_proto_serialized, use_single_thread)
    try:
        yield
    finally:
        eager_context.function_call_options = options


@functools.cache
def _derive_call_options(serialized_config: bytes, use_single_thread: bool) -> context.FunctionCallOptions:
    config = tf.compat.v1.ConfigProto.FromString(serialized_config)
    config.experimental.executor_type = "SINGLE_THREADED_EXECUTOR" if use_single_thread else ""
    rewrite_options = config.graph_options.rewrite_options
    rewrite_options.optimizers[:] = _GRAPPLER_PASSES
    rewrite_options.meta_optimizer_iterations = rewrite_options.ONE
    return context.FunctionCallOptions(config.experimental.executor_type, config)


def slice_sentences(sentence_spans: tf.Tensor, start: tf.Tensor, end: tf.Tensor) -> tuple[tf.Tensor, slice, tf.Tensor]:
    """Return `sentence_spans[start:end]` relative to their first token, their slice of the tokens, and its start."""
    selected_spans = sentence_spans[start:end]
    token_end = tf.maximum(tf.reduce_max(selected_spans), 0)
    token_start = tf.minimum(tf.reduce_min(selected_spans), token_end)
    return selected_spans - token_start, slice(token_start, token_end), token_start


def trace_function(
    function: Callable[..., Any], input_signature: Sequence[object] | None = None
) -> tf.types.experimental.PolymorphicFunction:
    """Return `tf.function(function)` without AutoGraph.

    TensorFlow counts traces by code object, and would warn of retracing when several models load. A partial has none.
    """
    return tf.function(functools.partial(function), input_signature, autograph=False, reduce_retracing=True)
