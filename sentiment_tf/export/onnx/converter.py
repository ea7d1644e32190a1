"""Conversion of a traced TensorFlow graph to ONNX nodes. tf2onnx converts every op that has no handler here.

tf2onnx's loops allow only tensor arrays of equal shapes, and copy every weight at every step. So it receives each
loop body or branch as a flat graph, with a placeholder for each output of a handler, and the parts are joined here.
"""

import contextlib
import logging
from collections.abc import Iterator, Sequence

import numpy as np
import onnx
import tensorflow as tf
from onnx import numpy_helper
from tf2onnx.tfonnx import process_tf_graph

from sentiment_tf.export.onnx import numeric_ops, string_ops
from sentiment_tf.export.onnx.builder import OMITTED, ConversionError, GraphBuilder, Handler, Value

_TF2ONNX_OPSET = 18  # The latest that it supports. The nodes that it writes mean the same in opset 20.


class GraphConverter:
    """Converts one traced function, or the body of a loop or branch."""

    def __init__(self, traced_graph: tf.Graph) -> None:
        self._traced_graph = traced_graph
        self._ops = _find_required_ops(traced_graph)
        flat_graph = _convert_with_tf2onnx(self._ops, traced_graph.outputs)
        self._producers = {name: node for node in flat_graph.node for name in node.output}
        self._constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in flat_graph.initializer}
        self._constants |= {op.outputs[0].name: _read_constant(op) for op in self._ops if op.type == "Const"}

    def add_nodes(self, builder: GraphBuilder, inputs: Sequence[Value]) -> list[Value]:
        """Add the graph to `builder`, applied to `inputs`, and return its outputs."""
        values = dict(zip(map(_get_flat_name, self._traced_graph.inputs), inputs, strict=True))
        values[OMITTED] = OMITTED

        def get_value(name: str) -> Value:
            if name not in values and name in self._constants:
                values[name] = builder.add_constant(self._constants[name])
            elif name not in values:
                node = self._producers[name]
                results = [get_value(input_name) for input_name in node.input]
                if node.op_type != "Identity":
                    results = builder.add_node(node, results, len(node.output))
                values.update(zip(node.output, results, strict=True))
            return values[name]

        for op in self._ops:
            if op.type in _HANDLERS:
                op_inputs = [get_value(_get_flat_name(tensor)) for tensor in string_ops.get_fused_inputs(op)]
                values.update(zip(map(_get_flat_name, op.outputs), _call_handler(builder, op, op_inputs), strict=False))
        return [get_value(_get_flat_name(tensor)) for tensor in self._traced_graph.outputs]


def _call_handler(builder: GraphBuilder, op: tf.Operation, inputs: list[Value]) -> list[Value]:
    def add_op() -> list[Value]:
        results = _HANDLERS[op.type](builder, op, *inputs)
        return [results] if isinstance(results, Value) else results

    # The parser's and the network's vocabularies lowercase the same tokens. `add_node` can't match two subgraphs.
    return builder.get_or_add((op.type, *inputs), add_op) if op.type == "StringLower" else add_op()


def _read_constant(op: tf.Operation) -> np.ndarray:
    tensor = op.outputs[0]
    if tensor.shape.num_elements() == 0:  # `make_ndarray` fails on an empty tensor of strings.
        return np.zeros(tensor.shape, tensor.dtype.as_numpy_dtype)
    return tf.make_ndarray(op.get_attr("value"))


def _find_required_ops(traced_graph: tf.Graph) -> list[tf.Operation]:
    required_ops = {tensor.op for tensor in traced_graph.outputs}
    for op in reversed(traced_graph.get_operations()):
        if op in required_ops:
            required_ops.update(tensor.op for tensor in string_ops.get_fused_inputs(op))
    return [op for op in traced_graph.get_operations() if op in required_ops]


def _uses_tf2onnx(op: tf.Operation) -> bool:
    return op.type not in _HANDLERS and op.type != "Placeholder"


def _get_flat_name(tensor: tf.Tensor) -> str:
    """Return the name of `tensor`, or of its placeholder, in the flat graph."""
    return tensor.name if _uses_tf2onnx(tensor.op) else f"{tensor.op.name}.{tensor.value_index}:0"


def _convert_with_tf2onnx(ops: list[tf.Operation], graph_outputs: list[tf.Tensor]) -> onnx.GraphProto:
    flat_ops = [op for op in ops if _uses_tf2onnx(op)]
    inputs = {_get_flat_name(tensor): tensor for op in flat_ops for tensor in op.inputs if not _uses_tf2onnx(tensor.op)}
    handler_inputs = [tensor for op in ops if not _uses_tf2onnx(op) for tensor in string_ops.get_fused_inputs(op)]
    outputs = [tensor for tensor in (*graph_outputs, *handler_inputs) if _uses_tf2onnx(tensor.op)]
    output_names = sorted({tensor.name for tensor in outputs if tensor.op.type != "Const"})
    if not output_names:
        return onnx.GraphProto()
    with tf.Graph().as_default() as placeholder_graph:
        for name, tensor in inputs.items():
            tf.compat.v1.placeholder(tensor.dtype, tensor.shape, name.removesuffix(":0"))
    graph_def = placeholder_graph.as_graph_def()
    for op in flat_ops:
        graph_def.node.add(name=op.name, op=op.type, input=map(_get_flat_name, op.inputs), attr=op.node_def.attr)
    try:
        with _silence_tf2onnx(), tf.Graph().as_default() as flat_graph:
            tf.import_graph_def(graph_def, name="")
            graph = process_tf_graph(
                flat_graph, opset=_TF2ONNX_OPSET, input_names=list(inputs), output_names=output_names
            ).make_graph("")
    except Exception as error:  # tf2onnx's handlers raise many exception types.
        raise ConversionError(str(error).partition("\n")[0]) from error
    for node in graph.node:
        if not onnx.defs.has(node.op_type) or any(attribute.HasField("g") for attribute in node.attribute):
            raise ConversionError(f"the op {node.op_type} can't be converted")
    return graph


@contextlib.contextmanager
def _silence_tf2onnx() -> Iterator[None]:
    logger = logging.getLogger("tf2onnx")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        logger.setLevel(level)


def _skip_identities(tensor: tf.Tensor) -> tf.Tensor:
    return _skip_identities(tensor.op.inputs[0]) if tensor.op.type == "Identity" else tensor


def _convert_while(builder: GraphBuilder, op: tf.Operation, *inputs: Value) -> list[Value]:
    """Only variables that change are loop state. The body reads the others, such as weights, from the outer scope."""
    condition_converter = GraphConverter(op._cond_graph)
    body_converter = GraphConverter(op._body_graph)
    variables = zip(op._body_graph.inputs, op._body_graph.outputs, strict=True)
    state_indices = [
        index
        for index, (loop_input, loop_output) in enumerate(variables)
        if _skip_identities(loop_output) is not loop_input
    ]

    def merge_state(state: Sequence[Value]) -> list[Value]:
        updated = dict(zip(state_indices, state, strict=True))
        return [updated.get(index, value) for index, value in enumerate(inputs)]

    def add_step(body: GraphBuilder, _: Value, *state: Value) -> list[Value]:
        results = body_converter.add_nodes(body, merge_state(state))
        return [*condition_converter.add_nodes(body, results), *(results[index] for index in state_indices)]

    [condition] = condition_converter.add_nodes(builder, inputs)
    return merge_state(builder.add_loop(OMITTED, condition, [inputs[index] for index in state_indices], add_step))


def _convert_if(builder: GraphBuilder, op: tf.Operation, condition: Value, *inputs: Value) -> list[Value]:
    return builder.add_branch(
        condition,
        lambda branch: GraphConverter(op._true_graph).add_nodes(branch, inputs),
        lambda branch: GraphConverter(op._false_graph).add_nodes(branch, inputs),
    )


def _convert_call(builder: GraphBuilder, op: tf.Operation, *inputs: Value) -> list[Value]:
    return GraphConverter(op.graph._get_function(op.get_attr("f").name).graph).add_nodes(builder, inputs)


_HANDLERS: dict[str, Handler] = {
    **numeric_ops.HANDLERS,
    **string_ops.HANDLERS,
    **dict.fromkeys(("While", "StatelessWhile"), _convert_while),
    **dict.fromkeys(("If", "StatelessIf"), _convert_if),
    **dict.fromkeys(("PartitionedCall", "StatefulPartitionedCall"), _convert_call),
}
