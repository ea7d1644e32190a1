"""Checks of a graph against TensorFlow's registry of GPU kernels. They need no GPU."""

import pytest
import tensorflow as tf
from tensorflow.python.framework import kernels


def list_step_nodes(step_runner):
    graph = step_runner.traced_steps.get_concrete_function().graph.as_graph_def()
    return [*graph.node, *(node for function in graph.library.function for node in function.node_def)]


def has_gpu_kernel(op_name, dtypes):
    return any(
        kernel.device_type in ("GPU", "DEFAULT")
        and all(
            dtypes[constraint.name] in constraint.allowed_values.list.type
            for constraint in kernel.constraint
            if constraint.name in dtypes
        )
        for kernel in kernels.get_registered_kernels_for_op(op_name).kernel
    )


def assert_gpu_kernels_exist(step_runner):
    """Assert that the training step has no Python op, and that each floating-point op has a GPU kernel."""
    if not tf.test.is_built_with_cuda():
        pytest.skip("this build of TensorFlow registers no GPU kernels")
    nodes = list_step_nodes(step_runner)
    assert not [node.op for node in nodes if "PyFunc" in node.op]
    float_ops = set()
    for node in nodes:
        dtypes = {name: value.type for name, value in node.attr.items() if value.WhichOneof("value") == "type"}
        if any(tf.as_dtype(dtype).is_floating for dtype in dtypes.values()):
            float_ops.add((node.op, tuple(sorted(dtypes.items()))))
    assert "MatMul" in {op_name for op_name, _ in float_ops}
    assert [(op_name, dtypes) for op_name, dtypes in float_ops if not has_gpu_kernel(op_name, dict(dtypes))] == []
