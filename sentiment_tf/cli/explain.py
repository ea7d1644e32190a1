"""The `explain` command."""

import contextlib
import itertools
import shutil
import sys
import tempfile
from collections import deque
from collections.abc import Iterable, Iterator
from typing import TextIO

from absl import flags
from absl.flags import FlagValues

from sentiment_tf.cli import startup
from sentiment_tf.cli.flags import Command, define_input_flags, define_model_flags, define_overwrite_flag
from sentiment_tf.errors import InputError
from sentiment_tf.io.files import check_output
from sentiment_tf.io.readers import open_rows
from sentiment_tf.io.rows import ReadOptions, Row
from sentiment_tf.logs import create_progress_bar, log
from sentiment_tf.predictions import Prediction
from sentiment_tf.views.explanation_page import render_explanation_page
from sentiment_tf.views.html import write_page
from sentiment_tf.views.terminal import format_explanation


def define_flags(values: FlagValues) -> None:
    define_model_flags(values)
    define_input_flags(values)
    flags.DEFINE_string("html", "", "Also write a self-contained HTML page to this file.", values)
    define_overwrite_flag(values)
    flags.DEFINE_boolean("tree", False, "Also draw each sentence's parse tree.", values)


def run_command(values: FlagValues, texts: list[str]) -> None:
    if texts and values.input:
        raise InputError("explain takes texts or --input, not both")
    if not (texts or values.input):
        raise InputError('explain needs a text or --input, as in: sentiment-tf explain "Not a bad journey at all."')
    page_path = check_output(values.html, "html", values.overwrite) if values.html else None
    location = "argument" if texts else f"{'standard input' if values.input == '-' else values.input}, line"
    error_messages: list[str] = []

    def print_explanations(rows: Iterable[Row], output: TextIO) -> Iterator[Prediction]:
        """Yield each row's prediction after writing its explanation to `output`."""
        model = startup.load_model(values)
        for batch in model.predictor.predict_rows(rows, include_phrases=True, include_aspects=model.has_aspects):
            for row, prediction in batch:
                output.write(format_explanation(prediction, values.tree))
                if "error" in prediction:
                    error_messages.append(f"{location} {row.line_number}: {prediction['error']}")
                yield prediction

    with _open_input(values, texts) as rows:
        first_row = next(rows, None)
        if first_row is None:
            raise InputError(f"--input={values.input} has no text to explain")
        rows = itertools.chain([first_row], rows)
        if page_path:
            # Standard output is written last, so that a closed pipe, as after `head`, doesn't abort the page.
            with tempfile.TemporaryFile("w+", encoding="utf-8", errors="backslashreplace") as buffer:
                predictions = print_explanations(create_progress_bar(rows, unit=" texts", delay=2), buffer)
                write_page(page_path, render_explanation_page(predictions, values.tree), values.overwrite)
                log(f"Wrote {page_path}")
                buffer.seek(0)
                shutil.copyfileobj(buffer, sys.stdout)
        else:
            deque(print_explanations(rows, sys.stdout), maxlen=0)
    if error_messages:
        other_count = len(error_messages) - 1
        raise InputError(
            error_messages[0] + (f" (and {other_count:,} more without a prediction)" if other_count else "")
        )


def _open_input(values: FlagValues, texts: list[str]) -> contextlib.AbstractContextManager[Iterator[Row]]:
    if texts:
        return contextlib.nullcontext(Row(row_number, text) for row_number, text in enumerate(texts, 1))
    return open_rows(values.input, ReadOptions.from_attributes(values))


COMMAND = Command(
    "[--model_dir=DIR] [--tree] [--html=FILE] [--input=FILE | TEXT...]", define_flags, run_command, takes_texts=True
)
