"""Chunked computation."""

import tensorflow as tf

from sentiment_tf.ops.graph import map_chunks, trace_function


def test_map_chunks_splits_by_cost_and_has_no_dependency_between_chunks():
    scale = tf.Variable(10)

    @trace_function
    def compute_ranges(costs):
        row_spec = tf.TensorSpec([2], tf.int32)
        return map_chunks(lambda start, end: tf.stack([start, end])[None] * scale, costs, 5, row_spec)

    costs = tf.constant([2, 2, 2, 9, 1, 1])
    assert compute_ranges(costs).numpy().tolist() == [[0, 30], [30, 40], [40, 60]]
    functions = compute_ranges.get_concrete_function(costs).graph.as_graph_def().library.function
    [loop_body] = [function for function in functions if "body" in function.signature.name]
    assert "ReadVariableOp" in {node.op for node in loop_body.node_def}
    assert not loop_body.control_ret  # A control output would serialize the iterations.
