"""The logger and the progress bar, which write to standard error."""

import logging
import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm

from sentiment_tf.errors import Message, format_message
from sentiment_tf.escaping import sanitize_text


class _TqdmHandler(logging.Handler):
    """Writes through tqdm, so that a message does not overwrite an active progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        # A message may quote the input, which must not send commands to a terminal.
        tqdm.write(sanitize_text(record.getMessage(), multiline=True), sys.stderr)


# INFO messages say how the input was interpreted, so they are on by default, in notebooks too.
logger = logging.getLogger("sentiment_tf")
logger.addHandler(_TqdmHandler())
logger.setLevel(logging.INFO)
logger.propagate = False


def log(message: Message) -> None:
    """Log `message` at the INFO level."""
    logger.info(format_message(message))


def create_progress_bar(iterable: Iterable[object] | None = None, description: str = "", **options: Any) -> tqdm:
    """Return a tqdm bar that is enabled only in a terminal or a notebook. `options` are tqdm's keywords."""
    is_interactive = sys.stderr.isatty() or "ipykernel" in sys.modules
    options.setdefault("disable", not (is_interactive and logger.isEnabledFor(logging.INFO)))
    return tqdm(iterable, description, **options)
