"""Handlers for the numeric ops that tf2onnx lacks, or converts only for some types and shapes."""

import numpy as np
import onnx
import tensorflow as tf
from onnx import helper

from sentiment_tf.export.onnx.builder import INT32, INT64, OMITTED, GraphBuilder, Handler, Value


def get_onnx_type(dtype: tf.DType) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype.as_numpy_dtype))


def _to_int64_vector(builder: GraphBuilder, values: Value) -> Value:
    return builder.Reshape(builder.Cast(values, to=INT64), [-1])


def convert_identity(builder: GraphBuilder, _: tf.Operation, *values: Value) -> list[Value]:
    return list(values)


def convert_equal(builder: GraphBuilder, op: tf.Operation, left: Value, right: Value) -> Value:
    return builder.Equal(left, right) if op.type == "Equal" else builder.Not(builder.Equal(left, right))


def convert_select(
    builder: GraphBuilder, op: tf.Operation, mask: Value, true_values: Value, false_values: Value
) -> Value:
    if op.outputs[0].dtype == tf.bool:
        return builder.Or(builder.And(mask, true_values), builder.And(builder.Not(mask), false_values))
    return builder.Where(mask, true_values, false_values)


def convert_erfc(builder: GraphBuilder, _: tf.Operation, values: Value) -> Value:
    """Keras's GELU uses it, which a custom cell may call."""
    return builder.Sub(np.float32(1), builder.Erf(values))


def convert_reshape(builder: GraphBuilder, _: tf.Operation, values: Value, shape: Value) -> Value:
    return builder.Reshape(values, builder.Cast(shape, to=INT64), allowzero=1)


def convert_pad(builder: GraphBuilder, _: tf.Operation, values: Value, widths: Value) -> Value:
    return builder.Pad(values, _to_int64_vector(builder, builder.Transpose(widths)))


def convert_unique(builder: GraphBuilder, _: tf.Operation, values: Value) -> list[Value]:
    unique_values, _, inverse_indices = builder.Unique(values, sorted=0, outputs=3)
    return [unique_values, builder.Cast(inverse_indices, to=INT32)]


def convert_invert_permutation(builder: GraphBuilder, _: tf.Operation, order: Value) -> Value:
    return builder.ScatterElements(order, order, builder.Cast(builder.create_indices(order), to=INT32))


def convert_upper_bound(builder: GraphBuilder, _: tf.Operation, bounds: Value, values: Value) -> Value:
    """Compares every pair, which is cheap since the bounds are a tree's levels."""
    is_passed = builder.LessOrEqual(builder.Unsqueeze(bounds, [2]), builder.Unsqueeze(values, [1]))
    return builder.ReduceSum(builder.Cast(is_passed, to=INT32), [1], keepdims=0)


def convert_split(builder: GraphBuilder, op: tf.Operation, values: Value, sizes: Value, _: Value) -> list[Value]:
    """One of `sizes` may be -1, for the remainder."""
    axis = int(tf.get_static_value(op.inputs[2])) % len(op.inputs[0].shape)
    sizes = builder.Cast(sizes, to=INT64)
    static_sizes = tf.get_static_value(op.inputs[1], partial=True)
    if (
        static_sizes is not None and len(static_sizes) == 2 and static_sizes[1] == -1
    ):  # A sequence RNN does this at each step.
        boundary = builder.Gather(sizes, [0])
        return [
            builder.Slice(values, [0], boundary, [axis]),
            builder.Slice(values, boundary, [np.iinfo(np.int64).max], [axis]),
        ]
    remainder = builder.Sub(builder.Shape(values, start=axis, end=axis + 1), builder.ReduceSum(builder.Max(sizes, 0)))
    return builder.Split(
        values, builder.Where(builder.Less(sizes, 0), remainder, sizes), axis=axis, outputs=len(op.outputs)
    )


def convert_ragged_range(builder: GraphBuilder, _: tf.Operation, starts: Value, ends: Value, __: Value) -> list[Value]:
    """For steps of one. A position is its place in the result plus a shift, which shift_deltas where a range begins."""
    zero = np.int32(0)
    splits = builder.Pad(builder.CumSum(builder.Max(builder.Sub(ends, starts), zero), 0), [1, 0])
    range_starts = builder.Slice(splits, [0], [-1])
    total = builder.Cast(builder.Gather(splits, [-1]), to=INT64)
    shifts = builder.Sub(starts, range_starts)
    shift_deltas = builder.Sub(shifts, builder.Slice(builder.Pad(shifts, [1, 0], np.int32(1)), [0], [-1]))
    steps = builder.ScatterElements(
        builder.create_filled(builder.Add(total, 1), 1, np.int32), range_starts, shift_deltas, reduction="add"
    )
    return [splits, builder.Slice(builder.CumSum(steps, 0), [0], [-1])]


def convert_segment_reduction(
    builder: GraphBuilder, op: tf.Operation, values: Value, segment_ids: Value, count: Value
) -> Value:
    dtype = op.outputs[0].dtype
    count = _to_int64_vector(builder, count)
    if op.type == "UnsortedSegmentMax":
        initial_values = builder.create_filled(count, dtype.min, dtype.as_numpy_dtype)
        return builder.ScatterElements(initial_values, segment_ids, values, reduction="max")
    if len(op.inputs[0].shape) == 1:
        return builder.ScatterElements(
            builder.create_filled(count, 0, dtype.as_numpy_dtype), segment_ids, values, reduction="add"
        )
    # `ScatterElements` is slow on rows, and `ScatterND` adds them from several threads without a lock. So the rows
    # are sorted by segment, and each sum is the difference of two cumulative sums in float64.
    segment_ids = builder.Cast(segment_ids, to=INT64)
    _, order = builder.TopK(segment_ids, builder.Shape(segment_ids), largest=0, outputs=2)
    rows = builder.Cast(builder.Gather(values, order), to=onnx.TensorProto.DOUBLE)
    running_sums = builder.CumSum(builder.Pad(rows, [0, 1], OMITTED, [0]), 0, exclusive=1)
    ones = builder.create_filled(builder.Shape(segment_ids), 1, np.int64)
    sizes = builder.ScatterElements(builder.create_filled(count, 0, np.int64), segment_ids, ones, reduction="add")
    bounds = builder.CumSum(sizes, 0)
    sums = builder.Sub(builder.Gather(running_sums, bounds), builder.Gather(running_sums, builder.Sub(bounds, sizes)))
    return builder.Cast(sums, to=get_onnx_type(dtype))


def convert_sparse_segment_sum(
    builder: GraphBuilder, op: tf.Operation, values: Value, rows: Value, segment_ids: Value, count: Value
) -> Value:
    """A loop over the segments, so that each one's rows are summed while they are in the cache."""
    count = _to_int64_vector(builder, count)
    ones = builder.create_filled(builder.Shape(segment_ids), 1, np.int64)
    sizes = builder.ScatterElements(builder.create_filled(count, 0, np.int64), segment_ids, ones, reduction="add")
    segment_rows = builder.SplitToSequence(rows, sizes)

    def add_step(body: GraphBuilder, index: Value) -> list[Value]:
        sums = body.ReduceSum(body.Gather(values, body.SequenceAt(segment_rows, index)), [0], keepdims=0)
        return [body.add_constant(True), sums]

    [sums] = builder.add_loop(builder.Squeeze(count), True, [], add_step)
    return builder.Reshape(sums, [-1, op.outputs[0].shape[1]])  # After zero iterations, the shape is unknown.


def convert_list_reserve(builder: GraphBuilder, op: tf.Operation, _: Value, count: Value) -> Value:
    """A `TensorArray` is a sequence, filled with placeholders so that it can be written in any order."""
    # Shape inference takes the sequence's rank from the placeholders, so they have the elements' trailing dimensions.
    trailing_shape = np.maximum(np.atleast_1d(tf.get_static_value(op.inputs[0]))[1:], 0).astype(np.int64)
    shape = builder.Concat(_to_int64_vector(builder, count), trailing_shape, axis=0)
    return builder.SplitToSequence(builder.create_filled(shape, 0, op.get_attr("element_dtype").as_numpy_dtype))


def convert_list_split(builder: GraphBuilder, _: tf.Operation, values: Value, __: Value, sizes: Value) -> Value:
    return builder.SplitToSequence(values, sizes)


def convert_list_get_item(builder: GraphBuilder, _: tf.Operation, items: Value, index: Value, __: Value) -> Value:
    return builder.SequenceAt(items, index)


def convert_list_set_item(builder: GraphBuilder, _: tf.Operation, items: Value, index: Value, item: Value) -> Value:
    return builder.SequenceInsert(builder.SequenceErase(items, index), item, index)


def convert_list_concat(builder: GraphBuilder, _: tf.Operation, items: Value, *__: Value) -> Value:
    return builder.ConcatFromSequence(items, axis=0)


HANDLERS: dict[str, Handler] = {
    **dict.fromkeys(("Identity", "IdentityN", "EnsureShape", "StopGradient"), convert_identity),
    **dict.fromkeys(("Equal", "NotEqual"), convert_equal),
    **dict.fromkeys(("UnsortedSegmentSum", "UnsortedSegmentMax"), convert_segment_reduction),
    "Erfc": convert_erfc,
    "InvertPermutation": convert_invert_permutation,
    "Pad": convert_pad,
    "RaggedRange": convert_ragged_range,
    "Reshape": convert_reshape,
    "SelectV2": convert_select,
    "SparseSegmentSumWithNumSegments": convert_sparse_segment_sum,
    "SplitV": convert_split,
    "TensorListConcatV2": convert_list_concat,
    "TensorListGetItem": convert_list_get_item,
    "TensorListReserve": convert_list_reserve,
    "TensorListSetItem": convert_list_set_item,
    "TensorListSplit": convert_list_split,
    "Unique": convert_unique,
    "UpperBound": convert_upper_bound,
}
