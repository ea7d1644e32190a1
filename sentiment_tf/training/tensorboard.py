"""A run's TensorBoard logs: scalars, hyperparameters, the confusion matrix and the embedding projector."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

import numpy as np
import tensorflow as tf
from tensorboard.plugins import projector
from tensorboard.plugins.hparams import api as hparams

from sentiment_tf.config.schema import RunConfig, SettingValue, format_flag_value
from sentiment_tf.io.files import open_atomic, write_text
from sentiment_tf.paths import PATH_SETTINGS

_MAX_PROJECTED_WORDS = 3000


class TensorBoardWriter:
    def __init__(self, log_directory: Path, config: RunConfig, class_names: Sequence[str]) -> None:
        self._log_directory = log_directory
        self._class_names = class_names
        self._writer = tf.summary.create_file_writer(str(log_directory))
        settings = {"data": config.data, **config.to_dict()}
        hyperparameters = {name: _format_hyperparameter(name, value) for name, value in settings.items()}
        with self._writer.as_default():
            hparams.hparams(hyperparameters, trial_id="/".join(log_directory.resolve().parts[-4:-1]))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._writer.close()

    def purge_events_after(self, step: int) -> None:
        """Make TensorBoard discard the events after `step`, which a killed run logged after its last checkpoint."""
        event = tf.compat.v1.Event(step=step + 1, session_log=tf.compat.v1.SessionLog(status="START"))
        tf.raw_ops.ImportEvent(writer=self._writer._resource, event=event.SerializeToString())

    def write_scalars(self, step: int, values: Mapping[str, float]) -> None:
        with self._writer.as_default():
            for name, value in values.items():
                tf.summary.scalar(name, value, step)
        self._writer.flush()

    def write_confusion_matrix(self, step: int, counts: np.ndarray) -> None:
        """Write `counts`, [true classes, predicted classes], as a text table."""
        names = [_escape_markdown(name) for name in self._class_names]
        rows = [[name, *map(str, row)] for name, row in zip(names, counts, strict=True)]
        with self._writer.as_default():
            tf.summary.text("dev/confusion", tf.constant([["true / predicted", *names], *rows]), step)

    def write_embeddings(self, entries: Sequence[str], table: np.ndarray, rows: Sequence[int]) -> None:
        """Write the leading `rows` of `table`, [entries, embedding size], for the embedding projector."""
        rows = rows[:_MAX_PROJECTED_WORDS]
        words = [entries[row].partition("\t")[0] for row in rows]
        write_text(self._log_directory / "words.tsv", "".join(f"{word}\n" for word in words))
        with open_atomic(self._log_directory / "vectors.tsv") as file:
            np.savetxt(file, table[rows], "%.3f", "\t")
        config = projector.ProjectorConfig()
        config.embeddings.add(tensor_name="word vectors", tensor_path="vectors.tsv", metadata_path="words.tsv")
        projector.visualize_embeddings(str(self._log_directory), config)


def _format_hyperparameter(name: str, value: SettingValue) -> SettingValue:
    """Return `value` as a scalar for the HParams table, with each path reduced to its file name."""
    if name in ("data", *PATH_SETTINGS):
        return ",".join(Path(str(path)).name for path in (value if isinstance(value, tuple) else [value]))
    return format_flag_value(name, value) if isinstance(value, tuple) else value


def _escape_markdown(text: str) -> str:
    return "".join(
        character if character.isalnum() or character == " " else f"&#{ord(character)};" for character in text
    )
