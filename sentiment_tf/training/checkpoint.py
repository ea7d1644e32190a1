"""The checkpoint from which a run resumes: `state.npz`."""

import dataclasses
import json
from pathlib import Path

import numpy as np
import tensorflow as tf

from sentiment_tf.errors import InputError, Setting
from sentiment_tf.io.arrays import read_arrays, write_arrays
from sentiment_tf.layers.embedders import TABLE_KEY
from sentiment_tf.model_format import migration
from sentiment_tf.training.step import StepMetrics


@dataclasses.dataclass
class TrainingState:
    """The counters and metrics of a run. They are stored in the checkpoint, and again in `metrics.json`."""

    step: int = 0
    best_step: int = 0
    best_dev_score: float = -1.0  # Accuracy, or a parser's bracket F1.
    best_dev_macro_f1: float = -1.0
    best_dev_loss: float = 0.0
    seconds: float = 0.0  # Training, evaluation and saving, without start-up.
    pending_metrics: StepMetrics = dataclasses.field(default_factory=StepMetrics)  # Summed since the last evaluation.
    history: list[dict[str, float]] = dataclasses.field(default_factory=list)


class Checkpoint:
    """Saves and restores `variables`. Of the embedding table and its optimizer slots, it stores only `table_rows`."""

    def __init__(self, path: Path, variables: dict[str, tf.Variable], table_rows: np.ndarray) -> None:
        self._path = path
        self._variables = variables
        self._table_rows = table_rows  # [rows]: those that the training texts use.

    def save_state(self, state: TrainingState) -> None:
        arrays = {
            name: np.asarray(tf.gather(value, self._table_rows) if name.startswith(TABLE_KEY) else value.read_value())
            for name, value in self._variables.items()
        }
        fields = dataclasses.asdict(state)
        fields["unreported"] = fields.pop("pending_metrics")
        write_arrays(self._path, arrays | {"rows": self._table_rows, "progress": np.array(json.dumps(fields).encode())})

    def restore_state(self) -> TrainingState:
        """Assign the stored values to the variables and return the stored state, or a new state if there is no file."""
        if not self._path.exists():
            return TrainingState()
        arrays = migration.migrate_checkpoint(read_arrays(self._path))
        for name, variable in self._variables.items():
            values = variable.numpy()
            rows = arrays["rows"] if name.startswith(TABLE_KEY) else slice(None)
            if name not in arrays or arrays[name].shape != values[rows].shape:
                raise InputError(
                    t"{self._path} has no {name} with shape {values[rows].shape}; pass another {Setting('model_dir')}"
                )
            values[rows] = arrays[name]
            variable.assign(values)
        fields = json.loads(arrays["progress"].item())
        pending_metrics = StepMetrics(*fields.pop("unreported"))
        return TrainingState(**fields, pending_metrics=pending_metrics)
