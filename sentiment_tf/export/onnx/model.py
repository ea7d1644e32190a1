"""The inference pipeline as one ONNX model."""

import dataclasses
import json
from collections.abc import Callable, Collection

import keras
import onnx
import tensorflow as tf
from onnx import helper

from sentiment_tf.errors import InputError, Setting
from sentiment_tf.export.onnx.builder import ConversionError, GraphBuilder, Value
from sentiment_tf.export.onnx.converter import GraphConverter
from sentiment_tf.export.onnx.numeric_ops import get_onnx_type
from sentiment_tf.export.onnx.optimizer import optimize_model
from sentiment_tf.export.outputs import (
    Outputs,
    build_aspect_outputs,
    build_phrase_outputs,
    build_sentence_outputs,
    build_text_outputs,
)
from sentiment_tf.inference.graph import SWITCH_SPEC, TEXTS_SPEC, InferencePipeline, predict_texts


def serialize_onnx_model(pipeline: InferencePipeline, default_outputs: Collection[str] = ()) -> bytes:
    """Return the content of `model.onnx`, after checking that onnxruntime runs it. See `set_default_outputs`."""
    switch_names = _get_switch_names(pipeline)
    if unknown_names := sorted(set(default_outputs) - set(switch_names)):
        raise InputError(
            t"{Setting('default_outputs')} takes {' and '.join(switch_names)} for this model; got {unknown_names[0]!r}"
        )
    try:
        model = _build_model(pipeline)
        set_default_outputs(model, default_outputs)
        return optimize_model(model).SerializeToString()
    except ConversionError as error:
        raise InputError(t"This model has no ONNX form: {error}; pass {Setting('format', 'saved_model')}") from error


def set_default_outputs(model: onnx.ModelProto, switch_names: Collection[str]) -> None:
    """Make the boolean inputs `switch_names` true by default. onnxruntime-node can't set an input with a default."""
    for initializer in model.graph.initializer:
        if initializer.name in switch_names:
            initializer.CopyFrom(helper.make_tensor(initializer.name, onnx.TensorProto.BOOL, [], [True]))


def _get_switch_names(pipeline: InferencePipeline) -> list[str]:
    return ["phrases", "aspects"] if pipeline.network.aspect_head else ["phrases"]


def _add_prefix(prefix: str, outputs: Outputs) -> Outputs:
    return {f"{prefix}_{name}": values for name, values in outputs.items()}


def _compute_optional_outputs(is_requested: tf.Tensor, compute: Callable[[], Outputs]) -> Outputs:
    """Return outputs that have no rows unless `is_requested`. onnxruntime runs every node outside a branch."""
    outputs: Outputs = {}

    def compute_outputs() -> Outputs:
        outputs.update(compute())
        return outputs

    def create_empty_outputs() -> Outputs:
        return {name: tf.zeros([0, *values.shape[1:]], values.dtype) for name, values in outputs.items()}

    return tf.cond(is_requested, compute_outputs, create_empty_outputs)


def _trace_pipeline(
    pipeline: InferencePipeline, switch_names: list[str]
) -> tuple[tf.types.experimental.ConcreteFunction, list[str]]:
    """Return the traced function and its output names, in order. Weights are arguments, so it holds no copy of them."""
    network = pipeline.network
    output_names: list[str] = []

    def serve_texts(text: tf.Tensor, switches: list[tf.Tensor], weights: list[tf.Tensor]) -> Outputs:
        include_phrases = switches[0]
        include_aspects = switches[1] if network.aspect_head else False
        with keras.StatelessScope(list(zip(network.variables, weights, strict=True))):
            predictions = predict_texts(pipeline, text, include_phrases | include_aspects, include_aspects)
            outputs = build_text_outputs(network, predictions)
            phrase_outputs = _compute_optional_outputs(
                include_phrases, lambda: build_phrase_outputs(network, predictions)
            )
            outputs |= _add_prefix("phrase", phrase_outputs)
            if network.aspect_head:
                aspect_outputs = _compute_optional_outputs(
                    include_aspects, lambda: build_aspect_outputs(network, predictions)
                )
                outputs |= _add_prefix("aspect", aspect_outputs)
            outputs |= _add_prefix("sentence", build_sentence_outputs(predictions))
        output_names.extend(outputs)
        return outputs

    weight_specs = [tf.TensorSpec(variable.shape, variable.dtype) for variable in network.variables]
    function = tf.function(serve_texts, autograph=False)
    return function.get_concrete_function(TEXTS_SPEC, [SWITCH_SPEC] * len(switch_names), weight_specs), output_names


def convert_captured_inputs(
    builder: GraphBuilder, function: tf.types.experimental.ConcreteFunction, trackables: list[object]
) -> list[Value]:
    """Return the constants and lookup tables that `function` captured. `trackables` must track each table."""
    root = tf.Module()
    root.trackables = trackables
    descendants = tf.train.TrackableView(root).descendants()
    tables = {id(table.resource_handle): table for table in descendants if isinstance(table, tf.lookup.StaticHashTable)}

    def convert_tensor(tensor: tf.Tensor) -> Value:
        if tensor.dtype != tf.resource:
            return builder.add_constant(tensor.numpy())
        if (table := tables.get(id(tensor))) is None:
            raise ConversionError("its cell has state that is not a Keras weight")
        keys, values = (column.numpy().tolist() for column in table.export())
        return builder.add_table(dict(zip(keys, values, strict=True)), table.default_value.numpy())

    return [convert_tensor(tensor) for tensor in function.captured_inputs]


def _build_model(pipeline: InferencePipeline) -> onnx.ModelProto:
    network = pipeline.network
    switch_names = _get_switch_names(pipeline)
    function, output_names = _trace_pipeline(pipeline, switch_names)
    builder = GraphBuilder()
    inputs = [Value(name) for name in ("text", *switch_names)]
    weights = [builder.add_constant(variable.numpy()) for variable in network.variables]
    captured_inputs = convert_captured_inputs(builder, function, pipeline.get_lookup_tables())
    flat_outputs = GraphConverter(function.graph).add_nodes(builder, [*inputs, *weights, *captured_inputs])
    outputs = tf.nest.pack_sequence_as(function.structured_outputs, flat_outputs)
    graph = builder.build_graph(inputs, [outputs[name] for name in output_names], output_names)

    specs = [TEXTS_SPEC, *[SWITCH_SPEC] * len(switch_names), *map(function.structured_outputs.get, output_names)]
    for value, spec in zip([*graph.input, *graph.output], specs, strict=True):
        value.type.CopyFrom(helper.make_tensor_type_proto(get_onnx_type(spec.dtype), spec.shape.as_list()))
    graph.initializer.extend(helper.make_tensor(name, onnx.TensorProto.BOOL, [], [False]) for name in switch_names)
    model = builder.build_model(graph)
    metadata = {"classes": network.scale.names, "scale": dataclasses.asdict(network.scale)}
    helper.set_model_props(model, {key: json.dumps(value) for key, value in metadata.items()})
    return model
