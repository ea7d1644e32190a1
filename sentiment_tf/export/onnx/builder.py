"""A builder of ONNX graphs that deduplicates nodes and constants."""

import dataclasses
import functools
import hashlib
import itertools
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import helper, numpy_helper

CONTRIB_DOMAIN = "com.microsoft"  # Built into onnxruntime, in every language.
PACKAGE_DOMAIN = "sentiment_tf"
OPSETS = [
    helper.make_opsetid(domain, version)
    for domain, version in {"": 20, "ai.onnx.ml": 2, CONTRIB_DOMAIN: 1, PACKAGE_DOMAIN: 1}.items()
]
INT32 = onnx.TensorProto.INT32
INT64 = onnx.TensorProto.INT64


class Value(str):
    """The name of a tensor or a sequence in the ONNX model."""


OMITTED = Value("")  # An optional input that is left out.

# Takes the builder, a TensorFlow op and the values of its inputs, and returns the values of its outputs.
type Handler = Callable[..., Value | list[Value]]


class ConversionError(Exception):
    """A TensorFlow op has no ONNX form."""


@dataclasses.dataclass
class ModelState:
    """The state that all graphs of one model share."""

    constants: dict[Value, onnx.TensorProto] = dataclasses.field(default_factory=dict)
    tables: dict[Value, onnx.FunctionProto] = dataclasses.field(default_factory=dict)
    name_counter: Iterator[int] = dataclasses.field(default_factory=itertools.count)


class GraphBuilder:
    """Builds one graph, or the body of a loop or branch. `builder.Add(x, 1)` adds that node and returns its output.

    An input that is no `Value` becomes a constant.
    """

    def __init__(self, parent: GraphBuilder | None = None) -> None:
        self.model_state: ModelState = parent.model_state if parent else ModelState()
        self._nodes: list[onnx.NodeProto] = []
        self._cache: dict[Hashable, list[Value]] = dict(parent._cache) if parent else {}

    def __getattr__(self, op_type: str) -> Callable[..., Any]:
        return functools.partial(self._add_op, op_type)

    def create_value(self) -> Value:
        return Value(f"v{next(self.model_state.name_counter)}")

    def add_constant(self, value: ArrayLike) -> Value:
        array = np.asarray(value)
        if array.dtype.kind in "SU":  # NumPy's fixed-width strings drop a trailing NUL.
            array = np.array(value, object)
        tensor = numpy_helper.from_array(array)
        name = Value(f"c{hashlib.sha256(tensor.SerializeToString()).hexdigest()[:12]}")
        tensor.name = name
        self.model_state.constants[name] = tensor
        return name

    def _add_op(self, op_type: str, *inputs: ArrayLike, outputs: int = 1, **attributes: Any) -> Value | list[Value]:
        results = self.add_node(helper.make_node(op_type, [], [], **attributes), inputs, outputs)
        return results[0] if outputs == 1 else results

    def add_node(self, template: onnx.NodeProto, inputs: Sequence[ArrayLike], output_count: int) -> list[Value]:
        """Add a node with the type and attributes of `template`, unless an equal one is in scope."""
        names = [value if isinstance(value, Value) else self.add_constant(value) for value in inputs]
        constants = self.model_state.constants
        if template.op_type == "Cast" and names[0] in constants:  # A tenth of all nodes, which slow loading.
            dtype = helper.tensor_dtype_to_np_dtype(helper.get_node_attr_value(template, "to"))
            return [self.add_constant(numpy_helper.to_array(constants[names[0]]).astype(dtype))]
        node = onnx.NodeProto(op_type=template.op_type, domain=template.domain, attribute=template.attribute)
        node.input.extend(names)

        def append_node() -> list[Value]:
            outputs = [self.create_value() for _ in range(output_count)]
            node.output.extend(outputs)
            self._nodes.append(node)
            return outputs

        return self.get_or_add((output_count, node.SerializeToString()), append_node)

    def get_or_add(self, key: Hashable, add: Callable[[], list[Value]]) -> list[Value]:
        """Return the values that `add` returned for `key` in this graph or an enclosing one, calling it if need be."""
        if key not in self._cache:
            self._cache[key] = add()
        return self._cache[key]

    def add_table(
        self, entries: Mapping[str, str] | Mapping[bytes, bytes] | Mapping[bytes, int], default: str | bytes | int
    ) -> Value:
        """Return a table for `lookup_keys`. It is an ONNX function, so the file stores it once for all lookups."""
        keys, values = zip(*sorted(entries.items()), strict=True)
        value_type = "string" if isinstance(default, str | bytes) else "int64"
        attributes: dict[str, Any] = {f"values_{value_type}s": values, f"default_{value_type}": default}
        encoder = helper.make_node(
            "LabelEncoder", ["keys"], ["values"], domain="ai.onnx.ml", keys_strings=keys, **attributes
        )
        name = Value(f"Table{hashlib.sha256(encoder.SerializeToString()).hexdigest()[:12]}")
        function = helper.make_function(PACKAGE_DOMAIN, name, ["keys"], ["values"], [encoder], OPSETS[:2])
        self.model_state.tables[name] = function
        return name

    def lookup_keys(self, table: Value, keys: Value) -> Value:
        return self.add_node(helper.make_node(table, [], [], domain=PACKAGE_DOMAIN), [keys], 1)[0]

    def create_indices(self, vector: Value) -> Value:
        """Return `0 .. size - 1` as int64."""
        return self.Range(0, self.Size(vector), 1)

    def create_filled(self, shape: Value, value: float, dtype: type) -> Value:
        return self.ConstantOfShape(shape, value=numpy_helper.from_array(np.array([value], dtype)))

    def add_loop(
        self,
        max_iterations: Value,
        condition: Value | bool,
        state: Sequence[Value],
        add_step: Callable[..., Sequence[Value]],
    ) -> list[Value]:
        """Repeat `condition, *state, *rows = add_step(body, index, *state)`. Return the state and the stacked rows."""
        body = GraphBuilder(self)
        inputs = [body.create_value() for _ in range(2 + len(state))]
        graph = body.build_graph(inputs, add_step(body, inputs[0], *inputs[2:]))
        for value, dtype in zip(graph.input, (INT64, onnx.TensorProto.BOOL), strict=False):
            value.type.CopyFrom(helper.make_tensor_type_proto(dtype, []))
        loop = helper.make_node("Loop", [], [], body=graph)
        return self.add_node(loop, [max_iterations, condition, *state], len(graph.output) - 1)

    def add_branch(
        self,
        condition: Value,
        add_then: Callable[[GraphBuilder], Sequence[Value]],
        add_else: Callable[[GraphBuilder], Sequence[Value]],
    ) -> list[Value]:
        """Return the outputs of an `If` whose branches the two functions add to the builder that they receive."""
        branches: dict[str, Any] = {}
        for name, add_nodes in {"then_branch": add_then, "else_branch": add_else}.items():
            branch = GraphBuilder(self)
            branches[name] = branch.build_graph([], add_nodes(branch))
        output_count = len(branches["then_branch"].output)
        return self.add_node(helper.make_node("If", [], [], **branches), [condition], output_count)

    def build_graph(
        self, inputs: Sequence[Value], outputs: Sequence[Value], output_names: Sequence[str] = ()
    ) -> onnx.GraphProto:
        """Return a graph of the nodes that `outputs` depend on. Its inputs and outputs are untyped."""
        local_names = {name for node in self._nodes for name in node.output}
        nodes = list(self._nodes)
        results: list[str] = []
        for output, name in itertools.zip_longest(outputs, output_names):
            if name or output not in local_names or output in results:  # Each output needs its own local node.
                nodes.append(helper.make_node("Identity", [output], [name or self.create_value()]))
                output = nodes[-1].output[0]
            results.append(output)
        required_names = set(results)
        required_nodes = []
        for node in reversed(nodes):
            if required_names.intersection(node.output):
                required_names.update(iterate_input_names([node]))
                required_nodes.append(node)
        return helper.make_graph(
            required_nodes[::-1],
            self.create_value(),
            [helper.make_empty_tensor_value_info(name) for name in inputs],
            [helper.make_empty_tensor_value_info(name) for name in results],
        )

    def build_model(self, graph: onnx.GraphProto) -> onnx.ModelProto:
        """Return a model of `graph`, with the constants that it reads and the tables."""
        input_names = set(iterate_input_names(graph.node))
        graph.initializer.extend(tensor for name, tensor in self.model_state.constants.items() if name in input_names)
        return helper.make_model(
            graph,
            ir_version=helper.find_min_ir_version_for(OPSETS[:1]),
            producer_name=PACKAGE_DOMAIN,
            opset_imports=OPSETS,
            functions=list(self.model_state.tables.values()),
        )


def iterate_input_names(nodes: Sequence[onnx.NodeProto]) -> Iterator[str]:
    """Yield the inputs of `nodes` and of the nodes in their subgraphs."""
    for node in nodes:
        yield from node.input
        for attribute in node.attribute:
            yield from iterate_input_names(attribute.g.node)
