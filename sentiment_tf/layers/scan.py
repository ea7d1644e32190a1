"""The `tf.while_loop` over levels that runs every tree and sequence cell, and its custom gradient.

Automatic differentiation of a loop computes the full gradient of each weight at each level, which costs more than the
forward pass. `scan_levels` records the inputs and outputs of each `Projection`, runs the loop backwards for the state
gradients alone, and computes each weight's gradient in one matrix product at the end.
"""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextvars import ContextVar
from typing import Any, NamedTuple

import tensorflow as tf

from sentiment_tf.layers.base import Projection, apply_affine, intercept_projections
from sentiment_tf.ops.precision import cast_operand, multiply_matrices

type StepFunction = Callable[..., tf.Tensor]
type CallWeights = list[list[tf.Tensor]]  # The kernel, then any bias, of each projection call in a step.

# Keyed by the `id` of a kernel's variable.
_transposed_kernels: ContextVar[dict[int, tf.Tensor] | None] = ContextVar("transposed_kernels", default=None)


class LevelInput(NamedTuple):
    """An input of which step `i` of the loop receives the next `row_counts[i]` rows."""

    values: tf.Tensor  # [rows, ...]
    row_counts: tf.Tensor  # [levels - 1]


@contextlib.contextmanager
def share_transposed_kernels(kernels: Iterable[tf.Variable]) -> Iterator[None]:
    """Transpose `kernels` once for all backward loops that are traced within the block. Unused ones are pruned."""
    token = _transposed_kernels.set({id(kernel): tf.transpose(cast_operand(kernel)) for kernel in kernels})
    try:
        yield
    finally:
        _transposed_kernels.reset(token)


def _transpose_kernel(projection: Projection, call_weights: list[tf.Tensor]) -> tf.Tensor:
    """Return the transposed kernel of a projection call. A product of few rows with `transpose_b` is twice as slow."""
    shared_kernel = (_transposed_kernels.get() or {}).get(id(projection.kernel.value))
    return tf.transpose(call_weights[0]) if shared_kernel is None else shared_kernel


def scan_levels(
    compute_level: StepFunction,
    initial_level: tf.Tensor,
    inputs: Sequence[LevelInput],
    level_sizes: tf.Tensor,
    training: bool,
    reverse: bool = False,
) -> tf.Tensor:
    """Call `compute_level(previous level, *level inputs)` for each level, and return all `[rows, size]` states.

    `initial_level` is level 0, or the last level if `reverse`. `inputs`, the `[levels]` `level_sizes` and the result
    start at level 0 in either direction.
    """
    loop = _LevelLoop(compute_level, [level_input.row_counts for level_input in inputs], level_sizes, reverse)
    input_values = [level_input.values for level_input in inputs]
    projections = _trace_projection_calls(compute_level, initial_level, input_values) if training else []
    if not projections:
        return loop.run_forward(initial_level, loop.split_inputs(input_values), []).levels.concat()

    @tf.custom_gradient
    def run_scan(initial_level: tf.Tensor, *arguments: tf.Tensor) -> tuple[tf.Tensor, Callable[..., object]]:
        input_arrays = loop.split_inputs(arguments[: len(inputs)])
        flat_weights = iter(arguments[len(inputs) :])
        weights = [[next(flat_weights) for _ in projection.weights] for projection in projections]
        weights = [[cast_operand(kernel), *bias] for kernel, *bias in weights]
        cache = loop.run_forward(initial_level, input_arrays, weights)

        def compute_gradients(state_gradients: tf.Tensor) -> list[tf.Tensor | None]:
            transposed_kernels = list(map(_transpose_kernel, projections, weights, strict=True))
            state_gradients = tf.convert_to_tensor(state_gradients)
            return loop.run_backward(state_gradients, input_arrays, weights, transposed_kernels, cache)

        return cache.levels.concat(), compute_gradients

    weight_values = [tf.identity(weight.value) for projection in projections for weight in projection.weights]
    return run_scan(initial_level, *input_values, *weight_values)


class _ForwardCache(NamedTuple):
    """The states of each level, and the inputs and outputs of each projection call at each step."""

    levels: tf.TensorArray
    projection_inputs: list[tf.TensorArray]
    projection_outputs: list[tf.TensorArray]


class _LevelLoop:
    """The forward and backward loops of one call of `scan_levels`."""

    def __init__(
        self, compute_level: StepFunction, row_counts: list[tf.Tensor], level_sizes: tf.Tensor, reverse: bool
    ) -> None:
        self._compute_level = compute_level
        self._row_counts = row_counts
        self._level_sizes = level_sizes
        self._reverse = reverse
        self._step_count = tf.size(level_sizes) - 1

    def split_inputs(self, input_values: Sequence[tf.Tensor]) -> list[tf.TensorArray]:
        return [
            self._create_array(values.shape[1:], values.dtype).split(values, tf.pad(row_counts, [[0, 1]]))
            for values, row_counts in zip(input_values, self._row_counts, strict=True)
        ]

    def run_forward(
        self, initial_level: tf.Tensor, input_arrays: list[tf.TensorArray], weights: CallWeights
    ) -> _ForwardCache:
        """Compute all levels. If `weights` is empty, no projection call is recorded."""

        def run_step(step: tf.Tensor, previous: tf.Tensor, cache: _ForwardCache) -> tuple[tf.Tensor, _ForwardCache]:
            projection_inputs: list[tf.TensorArray] = []
            projection_outputs: list[tf.TensorArray] = []

            def record_call(_: Projection, inputs: tf.Tensor) -> tf.Tensor:
                call_index = len(projection_outputs)
                outputs = apply_affine(inputs, *weights[call_index])
                projection_inputs.append(cache.projection_inputs[call_index].write(step, inputs))
                projection_outputs.append(cache.projection_outputs[call_index].write(step, outputs))
                return outputs

            with intercept_projections(record_call if weights else None):
                level = self._compute_level(previous, *(array.read(step) for array in input_arrays))
            levels = cache.levels.write(step if self._reverse else step + 1, level)
            return level, _ForwardCache(levels, projection_inputs, projection_outputs)

        levels = self._create_array(initial_level.shape[1:], initial_level.dtype)
        cache = _ForwardCache(
            levels.write(self._step_count if self._reverse else 0, initial_level),
            [self._create_array(kernel.shape[:1]) for kernel, *_ in weights],
            [self._create_array(kernel.shape[1:]) for kernel, *_ in weights],
        )
        return self._run_loop(run_step, (initial_level, cache), self._reverse)[1]

    def run_backward(
        self,
        state_gradients: tf.Tensor,
        input_arrays: list[tf.TensorArray],
        weights: CallWeights,
        transposed_kernels: list[tf.Tensor],
        cache: _ForwardCache,
    ) -> list[tf.Tensor | None]:
        """Return the gradients of the initial level, the inputs and `weights`, given the `[rows, size]` ones."""
        float_indices = [index for index, array in enumerate(input_arrays) if array.dtype.is_floating]
        level_gradients = self._create_array(state_gradients.shape[1:]).split(state_gradients, self._level_sizes)

        def run_step(
            step: tf.Tensor,
            gradient: tf.Tensor,
            input_gradient_arrays: list[tf.TensorArray],
            output_gradient_arrays: list[tf.TensorArray],
        ) -> tuple[tf.Tensor, list[tf.TensorArray], list[tf.TensorArray]]:
            output_gradients: dict[int, tf.Tensor] = {}
            call_indices = iter(range(len(weights)))
            dummy_source = tf.zeros([])  # Makes the tape visit a projection whose inputs have no gradient.

            def replay_call(_: Projection, inputs: tf.Tensor) -> tf.Tensor:
                call_index = next(call_indices)

                def propagate_gradient(output_gradient: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
                    output_gradients[call_index] = tf.convert_to_tensor(output_gradient)
                    return multiply_matrices(output_gradients[call_index], transposed_kernels[call_index]), dummy_source

                outputs = cache.projection_outputs[call_index]
                return tf.custom_gradient(lambda *_: (outputs.read(step), propagate_gradient))(inputs, dummy_source)

            previous_index = step + 1 if self._reverse else step
            previous = cache.levels.read(previous_index)
            inputs = [array.read(step) for array in input_arrays]
            sources = [previous, *(inputs[index] for index in float_indices), dummy_source]
            with tf.GradientTape(watch_accessed_variables=False) as tape, intercept_projections(replay_call):
                tape.watch(sources)
                level = self._compute_level(previous, *inputs)
            previous_gradient, *input_gradients, _ = map(
                tf.convert_to_tensor, tape.gradient(level, sources, gradient, "zero")
            )
            for call_index in set(range(len(weights))) - set(output_gradients):  # Blocked by `tf.stop_gradient`.
                output_gradients[call_index] = tf.zeros_like(cache.projection_outputs[call_index].read(step))
            return (
                tf.ensure_shape(previous_gradient + level_gradients.read(previous_index), previous.shape),
                [array.write(step, value) for array, value in zip(input_gradient_arrays, input_gradients, strict=True)],
                [array.write(step, output_gradients[index]) for index, array in enumerate(output_gradient_arrays)],
            )

        initial_state = (
            level_gradients.read(0 if self._reverse else self._step_count),
            [self._create_array(input_arrays[index].element_shape[1:]) for index in float_indices],
            [self._create_array(kernel.shape[1:]) for kernel, *_ in weights],
        )
        initial_gradient, input_gradient_arrays, output_gradient_arrays = self._run_loop(
            run_step, initial_state, not self._reverse
        )
        input_gradients = {
            index: array.concat() for index, array in zip(float_indices, input_gradient_arrays, strict=True)
        }
        gradients = [initial_gradient, *map(input_gradients.get, range(len(input_arrays)))]
        for (_, *bias), inputs, array in zip(weights, cache.projection_inputs, output_gradient_arrays, strict=True):
            output_gradients = array.concat()
            gradients.append(multiply_matrices(inputs.concat(), output_gradients, transpose_left=True))
            if bias:
                gradients.append(tf.raw_ops.BiasAddGrad(out_backprop=output_gradients))
        return gradients

    def _create_array(self, row_shape: tf.TensorShape, dtype: tf.DType = tf.float32) -> tf.TensorArray:
        """Return an array with an extra, empty last element, so that `concat` has a shape after zero steps."""
        array = tf.TensorArray(
            dtype, self._step_count + 1, clear_after_read=False, infer_shape=False, element_shape=[None, *row_shape]
        )
        return array.write(self._step_count, tf.zeros([0, *row_shape], dtype))

    def _run_loop(self, run_step: Callable[..., tuple], state: tuple, reverse: bool) -> tuple[Any, ...]:
        """Run `state = run_step(step, *state)` for every step. The row count of `state[0]` may change."""
        start, stop, stride = (self._step_count - 1, -1, -1) if reverse else (0, self._step_count, 1)
        array_shapes = tf.nest.map_structure(lambda _: None, state[1:])
        return tf.while_loop(
            lambda step, *_: step != stop,
            lambda step, *state: (step + stride, *run_step(step, *state)),
            (start, *state),
            (tf.TensorShape([]), tf.TensorShape([None, *state[0].shape[1:]]), *array_shapes),
            parallel_iterations=1,
        )[1:]


def _trace_projection_calls(
    compute_level: StepFunction, initial_level: tf.Tensor, input_values: list[tf.Tensor]
) -> list[Projection]:
    """Return the projections that `compute_level` calls, in order, or `[]` if it needs automatic differentiation.

    It does if it captures any other weight or tensor, or has a stateful op, whose result a replay would not repeat.
    """
    projections: list[Projection] = []

    def record_call(projection: Projection, inputs: tf.Tensor) -> tf.Tensor:
        projections.append(projection)
        return tf.zeros([tf.shape(inputs)[0], projection.units])

    specs = [tf.TensorSpec([None, *values.shape[1:]], values.dtype) for values in (initial_level, *input_values)]
    with intercept_projections(record_call):
        graph = tf.function(lambda *inputs: compute_level(*inputs), autograph=False).get_concrete_function(*specs).graph
    is_pure = not graph.external_captures and not any(op.op_def.is_stateful for op in graph.get_operations())
    return projections if is_pure else []
