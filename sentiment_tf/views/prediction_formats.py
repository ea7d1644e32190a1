"""Predictions as text, JSON Lines, CSV or brackets."""

import csv
from collections.abc import Callable, Sequence
from typing import TextIO

from sentiment_tf.escaping import sanitize_text
from sentiment_tf.io.rows import Cell, format_cell
from sentiment_tf.io.writers import escape_formula, resolve_name_collisions, to_json
from sentiment_tf.predictions import Prediction

type Fields = dict[str, Cell]
type Writer = Callable[[Fields, Prediction], object]

_PREDICTION_KEYS = ("text", "label", "score", "probabilities", "sentences", "error")


def create_writer(output_format: str, classes: Sequence[str], file: TextIO, include_aspects: bool = False) -> Writer:
    """Return a function that writes one prediction to `file`, given the other columns of its row."""
    if output_format == "csv":
        return _CsvWriter(RecordFlattener(classes, include_aspects), file)
    if output_format == "jsonl":
        # JSON escapes ESC but not the C1 controls, which some terminals interpret.
        sanitize = sanitize_text if file.isatty() else str
        return lambda fields, prediction: file.write(
            sanitize(to_json(merge_record(fields, prediction, include_aspects))) + "\n"
        )
    if output_format == "trees":
        from sentiment_tf.inference.decoding import get_treebank_labels, to_brackets

        labels = get_treebank_labels(classes)
        return lambda _, prediction: file.write(sanitize_text(to_brackets(prediction, labels)) + "\n")
    return lambda fields, prediction: file.write(_format_line(fields, prediction, include_aspects))


def merge_record(fields: Fields, prediction: Prediction, include_aspects: bool) -> Fields:
    """Return a row's other columns, followed by its complete prediction."""
    record = {**_rename_fields(fields, _PREDICTION_KEYS + ("aspects",) * include_aspects), **prediction}
    if include_aspects:
        record.setdefault("aspects", [])
    return record


class RecordFlattener:
    """Builds flat records that all have the first one's columns."""

    def __init__(self, classes: Sequence[str], include_aspects: bool) -> None:
        probability_columns = [f"p_{name}" for name in classes]
        self.output_columns = (
            "text",
            "label",
            "score",
            *probability_columns,
            *["aspects"] * include_aspects,
            "error",
            "extra",
        )
        self._input_columns: list[str] | None = None
        self._classes = classes
        self._include_aspects = include_aspects

    def flatten_record(self, fields: Fields, prediction: Prediction) -> Fields:
        fields = _rename_fields(fields, self.output_columns)
        if self._input_columns is None:
            self._input_columns = list(fields)
        record = {name: fields.pop(name, None) for name in self._input_columns}
        cells = [
            prediction["text"],
            prediction["label"],
            prediction["score"],
            *(prediction["probabilities"] or dict.fromkeys(self._classes)).values(),
            *[prediction.get("aspects", [])] * self._include_aspects,
            prediction.get("error"),
            fields or None,  # JSON keys that the first row, and so the header, lacked.
        ]
        record.update(zip(self.output_columns, cells, strict=True))
        return record


class _CsvWriter:
    def __init__(self, flattener: RecordFlattener, file: TextIO) -> None:
        self._flattener = flattener
        self._writer = csv.writer(file)
        self._format_cell = _format_terminal_cell if file.isatty() else escape_formula
        self._has_header = False

    def __call__(self, fields: Fields, prediction: Prediction) -> None:
        record = self._flattener.flatten_record(fields, prediction)
        if not self._has_header:
            self._writer.writerow(map(self._format_cell, record))
            self._has_header = True
        self._writer.writerow(map(self._format_cell, record.values()))


def _format_terminal_cell(cell: Cell) -> str:
    return sanitize_text(format_cell(escape_formula(cell)))


def _format_line(fields: Fields, prediction: Prediction, include_aspects: bool) -> str:
    score = "" if prediction["score"] is None else f"{prediction['score']:+.2f}"
    cells = ["error", prediction["error"]] if "error" in prediction else [prediction["label"] or "", score]
    cells.append(prediction["text"])
    if include_aspects:
        cells.append("; ".join(f"{aspect['text']}: {aspect['label']}" for aspect in prediction.get("aspects", ())))
    cells += map(format_cell, fields.values())
    return "\t".join(map(sanitize_text, cells)) + "\n"


def _rename_fields(fields: Fields, reserved_names: tuple[str, ...]) -> Fields:
    return dict(zip(resolve_name_collisions(tuple(fields), reserved_names), fields.values(), strict=True))
