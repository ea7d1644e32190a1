"""Training steps as one graph: batching, dropout, gradients and updates, with no Python between steps."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from sentiment_tf.layers.scan import share_transposed_kernels
from sentiment_tf.models.weights import get_named_weights
from sentiment_tf.ops.batch import Corpus
from sentiment_tf.ops.graph import has_gpu, trace_function
from sentiment_tf.ops.precision import use_bfloat16_products
from sentiment_tf.ops.random import RandomState
from sentiment_tf.ops.spans import CPU_DEVICE, compute_depths
from sentiment_tf.runtime import get_cpu_count
from sentiment_tf.training.optimizer import Gradient, Optimizer
from sentiment_tf.training.sampler import EpochPlan, count_steps_per_epoch, plan_epoch, sample_epoch
from sentiment_tf.training.targets import Targets
from sentiment_tf.training.tasks import Task
from sentiment_tf.training.threads import disable_intra_op_threads, has_intra_op_threads

_MIN_EXAMPLES_PER_SHARD = 4  # With fewer, the loop's overhead exceeds the gain from another core.


class StepMetrics(NamedTuple):
    """Sums over steps. `state.npz` stores them in this order."""

    loss: float = 0.0
    correct_count: float = 0.0
    prediction_count: float = 0.0
    gradient_norm: float = 0.0


class StepRunner:
    """Runs the training steps of `task`. Create it in the scope of the model's `tf.distribute` strategy.

    The matrix products of one level are too small for intra-op parallelism. So on a CPU each replica splits its
    examples into independent shards, which TensorFlow runs in parallel, and sums their gradients.
    """

    def __init__(self, task: Task) -> None:
        config = task.training_config
        model_config = task.model.model_spec.model_config
        model_type = model_config.model_type
        self._task = task
        self._strategy = tf.distribute.get_strategy()
        self._replica_count = self._strategy.num_replicas_in_sync
        self._is_padded = model_type.is_pretrained
        self._uses_bfloat16 = model_config.bfloat16 and not model_type.is_pretrained  # A backbone has its own policy.
        self._shards_per_replica = 1
        if not (self._is_padded or has_gpu()):
            max_shards = config.batch_size // (_MIN_EXAMPLES_PER_SHARD * self._replica_count)
            self._shards_per_replica = max(1, min(get_cpu_count(), max_shards))
        self._shard_count = self._shards_per_replica * self._replica_count

        self._lengths = np.diff(task.corpus.word_offsets)
        scans_trees = model_type.uses_trees and not self._is_padded
        self._level_counts = _compute_tree_depths(task.corpus) if scans_trees else self._lengths
        self.steps_per_epoch = count_steps_per_epoch(self._lengths, task.repeats, config.batch_size)
        self._plan_cache: dict[int, EpochPlan] = {}  # Of the current epoch.

        weights = {name: weight.value for name, weight in get_named_weights(task.model).items() if weight.trainable}
        rate_multipliers = {name: task.get_learning_rate_multiplier(name) for name in weights}
        self.optimizer = Optimizer(weights, rate_multipliers, config, self.steps_per_epoch * config.epochs)
        data_specs = tf.nest.map_structure(
            lambda tensor: tf.TensorSpec([None, *tensor.shape[1:]], tensor.dtype), (task.corpus, task.targets)
        )
        plan_spec = EpochPlan(tf.TensorSpec([None], tf.int32), tf.TensorSpec([None, self._shard_count + 1], tf.int32))
        step_spec = tf.TensorSpec([], tf.int32)
        self.traced_steps = trace_function(self._run_plan, [*data_specs, plan_spec, step_spec])

        def call_traced_steps(example_indices: tf.Tensor, boundaries: tf.Tensor, first_step: tf.Tensor) -> tf.Tensor:
            return self.traced_steps(task.corpus, task.targets, EpochPlan(example_indices, boundaries), first_step)

        self._call_traced_steps = call_traced_steps
        if self._shards_per_replica > 1 and not tf.distribute.has_strategy() and has_intra_op_threads():
            self._call_traced_steps = disable_intra_op_threads(call_traced_steps, [*plan_spec, step_spec])

    def count_examples(self, first_step: int, step_count: int) -> int:
        boundaries = self._get_plan(first_step, step_count).shard_boundaries
        return int(boundaries[-1, -1] - boundaries[0, 0])

    def warm_up(self) -> None:
        """Trace and optimize the graph by running zero steps, so that the timing of real steps excludes both."""
        self.run_steps(0, 0)

    def run_steps(self, first_step: int, step_count: int) -> np.ndarray:
        """Run `step_count` steps within one epoch, and return the fields of their `StepMetrics`."""
        plan = self._get_plan(first_step, step_count)
        if self._replica_count == 1:
            return self._call_traced_steps(*plan, first_step).numpy()
        metrics = np.zeros(len(StepMetrics._fields))
        for step, boundaries in enumerate(plan.shard_boundaries, first_step):
            metrics += self._call_traced_steps(plan.example_indices, boundaries[None], step).numpy()
        return metrics

    def _get_plan(self, first_step: int, step_count: int) -> EpochPlan:
        epoch, start = divmod(first_step, self.steps_per_epoch)
        if epoch not in self._plan_cache:
            config = self._task.training_config
            indices = sample_epoch(self._lengths, self._task.repeats, config.batch_size, config.seed, epoch)
            plan = plan_epoch(
                indices, self._lengths, self._level_counts, config.batch_size, self._shard_count, self._is_padded
            )
            with tf.device(CPU_DEVICE):
                self._plan_cache = {epoch: plan._replace(example_indices=tf.constant(plan.example_indices))}
        plan = self._plan_cache[epoch]
        return plan._replace(shard_boundaries=plan.shard_boundaries[start : start + step_count])

    def _run_plan(self, corpus: Corpus, targets: Targets, plan: EpochPlan, first_step: tf.Tensor) -> tf.Tensor:
        metric_count = len(StepMetrics._fields)

        def run_on_replicas(index: tf.Tensor | int) -> tf.Tensor:
            arguments = (corpus, targets, plan.example_indices, plan.shard_boundaries[index], first_step + index)
            results = self._strategy.run(tf.autograph.experimental.do_not_convert(self._run_step), arguments)
            return tf.ensure_shape(self._strategy.experimental_local_results(results)[0], [metric_count])

        if self._replica_count > 1:  # Within one call of a graph, a collective op can't change its shape.
            return run_on_replicas(0)
        step_count = tf.shape(plan.shard_boundaries)[0]
        return tf.while_loop(
            lambda index, _: index < step_count,
            lambda index, metrics: (index + 1, metrics + run_on_replicas(index)),
            (0, tf.zeros(metric_count)),
            parallel_iterations=1,
        )[1]

    def _run_step(
        self, corpus: Corpus, targets: Targets, example_indices: tf.Tensor, boundaries: tf.Tensor, step: tf.Tensor
    ) -> tf.Tensor:
        """Run one step on this replica. `boundaries`, `[shards + 1]`, indexes `example_indices`."""
        weights = self.optimizer.weights
        config = self._task.training_config
        loss_scale = 1 / tf.cast(boundaries[-1] - boundaries[0], tf.float32)

        @trace_function  # Traced once for all shards. TensorFlow inlines each call.
        def compute_gradients(shard_index: tf.Tensor) -> tuple[tf.Tensor, dict[str, Gradient | None]]:
            batch = corpus.get_batch(example_indices[boundaries[shard_index] : boundaries[shard_index + 1]])
            seed = tf.cast(tf.stack([step, shard_index]), tf.int64) + tf.constant([config.seed << 32, 0], tf.int64)
            random_state = RandomState(seed, config.dropout, config.word_dropout)
            with tf.GradientTape(watch_accessed_variables=False) as tape:
                tape.watch(list(weights.values()))
                metrics = self._task.compute_loss(batch, targets, random_state)
            return tf.stack(metrics), tape.gradient(metrics.loss, weights, loss_scale)

        replica_id = tf.cast(tf.distribute.get_replica_context().replica_id_in_sync_group, tf.int32)
        first_shard = replica_id * self._shards_per_replica
        kernels = [weight for name, weight in weights.items() if name.endswith(".kernel")]
        with use_bfloat16_products(self._uses_bfloat16), share_transposed_kernels(kernels):
            results = [compute_gradients(first_shard + offset) for offset in range(self._shards_per_replica)]
        shard_metrics, shard_gradients = zip(*results, strict=True)
        gradients = {
            name: _sum_over_shards([gradients[name] for gradients in shard_gradients])
            for name in weights
            if shard_gradients[0][name] is not None
        }
        gradient_norm = self.optimizer.apply_gradients(gradients, step)
        return tf.concat([_sum_over_shards(shard_metrics), [gradient_norm]], 0)


def _compute_tree_depths(corpus: Corpus) -> np.ndarray:
    """Return the `[texts]` depth of each text's deepest node."""
    token_offsets = np.repeat(corpus.word_offsets[:-1], np.diff(corpus.span_offsets))
    with tf.device(CPU_DEVICE):
        depths = compute_depths(corpus.spans + token_offsets[:, None]).numpy()
    return np.maximum.reduceat(depths, corpus.span_offsets[:-1])


def _sum_over_shards(shard_values: Sequence[Gradient]) -> Gradient:
    """Sum over this replica's shards and over all replicas. A sparse result has unique indices."""
    replica = tf.distribute.get_replica_context()
    if not isinstance(shard_values[0], tf.IndexedSlices):
        return replica.all_reduce("sum", tf.add_n(list(shard_values)))
    values = tf.concat([slices.values for slices in shard_values], 0)
    indices = tf.concat([tf.cast(slices.indices, tf.int32) for slices in shard_values], 0)
    if replica.num_replicas_in_sync > 1:
        # `all_gather` rejects an empty tensor, which a replica may have in the last batch, so pad and then unpad.
        values = replica.all_gather(tf.pad(values, [[0, 1], [0, 0]]), axis=0)
        indices = replica.all_gather(tf.pad(indices, [[0, 1]], constant_values=-1), axis=0)
        valid_indices = tf.where(indices >= 0)[:, 0]
        values = tf.gather(values, valid_indices)
        indices = tf.gather(indices, valid_indices)
    rows, inverse_indices = tf.unique(indices)
    return tf.IndexedSlices(tf.math.unsorted_segment_sum(values, inverse_indices, tf.size(rows)), rows)
