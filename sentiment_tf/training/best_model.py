"""Model selection: evaluation on the dev set, the best weights so far, and the history of metrics."""

import dataclasses
import math
from pathlib import Path

from sentiment_tf.errors import InputError, Setting
from sentiment_tf.model_format import metadata
from sentiment_tf.models.serialization import write_weights
from sentiment_tf.models.weights import get_named_weights
from sentiment_tf.training.checkpoint import TrainingState
from sentiment_tf.training.tasks import DevResult, Task
from sentiment_tf.training.tensorboard import TensorBoardWriter


class BestModelTracker:
    """Evaluates on the dev set and saves the best weights. Without a dev set, the latest weights are the best.

    `writer` is None on a worker that is not the chief, which writes no file.
    """

    def __init__(
        self,
        task: Task,
        model_directory: Path,
        state: TrainingState,
        steps_per_epoch: int,
        writer: TensorBoardWriter | None,
    ) -> None:
        self.state = state
        self._task = task
        self._model_directory = model_directory
        self._steps_per_epoch = steps_per_epoch
        self._writer = writer

    def run_validation(self, training_metrics: dict[str, float]) -> None:
        """Evaluate the current weights, save them if they are the best, and record all metrics in the history."""
        state = self.state
        result = self._task.evaluate_dev() if self._task.has_dev_set else None
        if result:
            self.check_finite_loss(result.loss or 0)
        if not (result and state.history) or self._is_better(result):
            self._save_best(result)
        metrics = training_metrics | (self._collect_dev_metrics(result) if result else {})
        state.history.append({"step": state.step, "epoch": state.step / self._steps_per_epoch, **metrics})
        if self._writer:
            if result and result.confusion is not None:
                self._writer.write_confusion_matrix(state.step, result.confusion)
            self._writer.write_scalars(state.step, metrics)

    def _is_better(self, result: DevResult) -> bool:
        state = self.state
        selection_metric = self._task.training_config.best_by
        has_lower_loss = (result.loss or 0) < state.best_dev_loss
        if selection_metric == "loss" and result.loss is not None:
            first_entry = state.history[0]  # At step 0 when fine-tuning, whose accuracy must not get worse.
            return has_lower_loss and (first_entry["step"] > 0 or result.accuracy >= first_entry["dev/accuracy"])
        score = result.macro_f1 if selection_metric == "macro_f1" else result.accuracy
        best_score = state.best_dev_macro_f1 if selection_metric == "macro_f1" else state.best_dev_score
        return score > best_score or (score == best_score and has_lower_loss)  # A small dev set often ties.

    def _save_best(self, result: DevResult | None) -> None:
        state = self.state
        state.best_step = state.step
        if result:
            state.best_dev_loss = result.loss or 0
            state.best_dev_score = result.accuracy
            state.best_dev_macro_f1 = result.macro_f1
        if self._writer:
            write_weights(self._task.model, self._model_directory)

    def _collect_dev_metrics(self, result: DevResult) -> dict[str, float]:
        metrics = {"dev/accuracy": result.accuracy, "dev/best_accuracy": self.state.best_dev_score}
        if result.loss is not None:
            metrics |= {"dev/loss": result.loss, "dev/macro_f1": result.macro_f1}
        if len(result.dataset_results) > 1:
            for dataset_number, dataset_result in enumerate(result.dataset_results, 1):
                metrics[f"dev_{dataset_number}/accuracy"] = dataset_result.accuracy
                metrics[f"dev_{dataset_number}/macro_f1"] = dataset_result.macro_f1
        return metrics

    def format_status(self) -> str:
        """Return the latest training loss, and the latest and best values of the selection metric."""
        entry = self.state.history[-1]
        status = f"loss {entry['train/loss']:.3f}"
        if "dev/accuracy" not in entry:
            return f"{status}, training accuracy {entry['train/accuracy']:.1%}"
        match self._task.training_config.best_by if "dev/loss" in entry else "accuracy":
            case "loss":
                return f"{status}, dev loss {entry['dev/loss']:.3f}, best {self.state.best_dev_loss:.3f}"
            case "macro_f1":
                return f"{status}, dev macro-F1 {entry['dev/macro_f1']:.1%}, best {self.state.best_dev_macro_f1:.1%}"
        return f"{status}, dev {entry['dev/accuracy']:.1%}, best {self.state.best_dev_score:.1%}"

    def check_finite_loss(self, loss: float) -> None:
        if not math.isfinite(loss):
            config = self._task.training_config
            raise InputError(
                t"Loss is {loss} after step {self.state.step} ({Setting('learning_rate', config.learning_rate)}, "
                t"{Setting('clip_norm', config.clip_norm)}). Saved weights in {self._model_directory} are unchanged. "
                t"Lower the learning rate or clip the gradient norm, and use a new {Setting('model_dir')}"
            )

    def write_metrics(self, finished: bool) -> None:
        metrics = dataclasses.asdict(self.state)
        del metrics["pending_metrics"]
        if not self._task.has_dev_set:
            metrics |= dict.fromkeys(("best_dev_score", "best_dev_macro_f1", "best_dev_loss"))
        parameter_count = sum(math.prod(weight.shape) for weight in get_named_weights(self._task.model).values())
        summary = {"finished": finished, "parameters": parameter_count, "steps_per_epoch": self._steps_per_epoch}
        metadata.write_json(self._model_directory / metadata.METRICS_FILE, summary | metrics)
