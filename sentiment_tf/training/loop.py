"""The training loop: steps, evaluation on the dev set, checkpoints and early stopping."""

import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from sentiment_tf.logs import create_progress_bar, log
from sentiment_tf.model_format import metadata
from sentiment_tf.training.averaging import WeightAverage
from sentiment_tf.training.best_model import BestModelTracker
from sentiment_tf.training.checkpoint import Checkpoint
from sentiment_tf.training.step import StepMetrics, StepRunner
from sentiment_tf.training.tasks import Task
from sentiment_tf.training.tensorboard import TensorBoardWriter

_SECONDS_PER_CALL = 0.5  # Of the step graph. It is the latency of the progress bar and of Ctrl-C.
_MAX_CALL_GROWTH = 8  # The largest factor between the step counts of consecutive calls.
_CHECKPOINT_INTERVAL_SECONDS = 300  # Within an epoch. Every epoch also ends with a checkpoint.


class TrainingLoop:
    """Trains `task.model` into `model_directory`. `writer` is None on a non-chief worker, which writes no file."""

    def __init__(self, task: Task, model_directory: Path, writer: TensorBoardWriter | None) -> None:
        config = task.training_config
        self._config = config
        self._is_chief = writer is not None
        self.step_runner = StepRunner(task)
        self._steps_per_epoch = self.step_runner.steps_per_epoch
        eval_count = config.evals_per_epoch
        self._eval_steps = sorted(  # Relative to the start of an epoch.
            {math.ceil(self._steps_per_epoch * (index + 1) / eval_count) for index in range(eval_count)}
        )
        optimizer = self.step_runner.optimizer
        self._average = WeightAverage(optimizer.weights, config.average_epochs * len(self._eval_steps))
        variables = optimizer.weights | optimizer.slots | self._average.slots
        table_rows = np.union1d(task.corpus.ids, [0])
        self._checkpoint = Checkpoint(model_directory / metadata.STATE_FILE, variables, table_rows)
        self.state = self._checkpoint.restore_state()
        self.tracker = BestModelTracker(task, model_directory, self.state, self._steps_per_epoch, writer)
        if writer:
            writer.purge_events_after(self.state.step)
        self._checkpoint_time = time.perf_counter()
        self._timed_example_count = 0  # Since the last evaluation, or the start of this process.
        self._timed_seconds = 0.0

    def run_training(self, should_stop: Callable[[], bool]) -> None:
        """Train to the last epoch. If `should_stop()` is true, save a checkpoint and raise KeyboardInterrupt."""
        state = self.state
        total_steps = self._steps_per_epoch * self._config.epochs
        if self._config.init_from and not state.history:  # The initial weights are the first candidate for the best.
            self.tracker.run_validation({})
        self.step_runner.warm_up()
        self._checkpoint_time = time.perf_counter()  # `state.seconds` excludes tracing.
        steps_per_call = 1
        bar_options: dict[str, Any] = {} if self._is_chief else {"disable": True}
        with create_progress_bar(total=total_steps, initial=state.step, unit="step", **bar_options) as progress_bar:
            while state.step < total_steps and not self._should_stop_early():
                epoch_step = state.step % self._steps_per_epoch
                eval_step = next(step for step in self._eval_steps if step > epoch_step)
                step_count = min(steps_per_call, eval_step - epoch_step)
                steps_per_second = step_count / self._run_steps(step_count)
                max_steps_per_call = _MAX_CALL_GROWTH * steps_per_call
                steps_per_call = max(1, min(max_steps_per_call, int(steps_per_second * _SECONDS_PER_CALL)))
                progress_bar.update(step_count)
                is_epoch_end = epoch_step + step_count == self._steps_per_epoch
                if epoch_step + step_count == eval_step:
                    update_count = sum(entry["step"] > 0 for entry in state.history) + 1
                    with self._average.update_and_swap(update_count):
                        self.tracker.run_validation(self._collect_training_metrics(eval_step))
                    self._log_progress(progress_bar, is_epoch_end)
                is_interrupted = should_stop()
                is_checkpoint_due = time.perf_counter() - self._checkpoint_time > _CHECKPOINT_INTERVAL_SECONDS
                if is_interrupted or is_checkpoint_due or is_epoch_end:
                    self._save_checkpoint()
                if is_interrupted:
                    raise KeyboardInterrupt

    def _run_steps(self, step_count: int) -> float:
        """Run `step_count` steps, and return their duration in seconds."""
        state = self.state
        start_time = time.perf_counter()
        metrics = self.step_runner.run_steps(state.step, step_count)
        self.tracker.check_finite_loss(metrics.sum())
        seconds = time.perf_counter() - start_time
        self._timed_seconds += seconds
        self._timed_example_count += self.step_runner.count_examples(state.step, step_count)
        state.pending_metrics = StepMetrics(*(metrics + np.array(state.pending_metrics)).tolist())
        state.step += step_count
        return seconds

    def _should_stop_early(self) -> bool:
        """Return whether an epoch just ended `patience` or more epochs after the best dev score."""
        is_epoch_end = self.state.step % self._steps_per_epoch == 0
        steps_since_best = self.state.step - self.state.best_step
        return is_epoch_end and 0 < self._config.patience * self._steps_per_epoch <= steps_since_best

    def _collect_training_metrics(self, eval_step: int) -> dict[str, float]:
        """Return the means since the previous evaluation, and reset their sums."""
        step_count = eval_step - max((step for step in self._eval_steps if step < eval_step), default=0)
        sums = self.state.pending_metrics
        metrics = {
            "train/loss": sums.loss / self.step_runner.count_examples(self.state.step - step_count, step_count),
            "train/accuracy": sums.correct_count / max(sums.prediction_count, 1),
            "train/gradient_norm": sums.gradient_norm / step_count,
            "train/trees_per_second": self._timed_example_count / self._timed_seconds,
        }
        self.state.pending_metrics = StepMetrics()
        self._timed_example_count = 0
        self._timed_seconds = 0.0
        return metrics

    def _log_progress(self, progress_bar: tqdm, is_epoch_end: bool) -> None:
        epoch = self.state.history[-1]["epoch"]
        status = self.tracker.format_status()
        progress_bar.set_description(f"Epoch {epoch:.2f}", refresh=False)
        progress_bar.set_postfix_str(status)
        if progress_bar.disable and is_epoch_end and self._is_chief:  # Without a terminal, log one line per epoch.
            log(f"Epoch {epoch:.0f} of {self._config.epochs}: {status}")

    def _save_checkpoint(self) -> None:
        now = time.perf_counter()
        self.state.seconds += now - self._checkpoint_time
        self._checkpoint_time = now
        if self._is_chief:
            self._checkpoint.save_state(self.state)
            self.tracker.write_metrics(finished=False)
