"""The entry point: dispatches to a command, and reports each expected error as one line."""

import difflib
import importlib
import io
import os
import sys
from collections.abc import Sequence

from sentiment_tf.cli.flags import Command, format_flag_help, parse_arguments
from sentiment_tf.errors import InputError, use_flag_syntax
from sentiment_tf.logs import logger

# Each command is the `COMMAND` of the module with its name in this package, which is imported only when it is used.
COMMAND_SUMMARIES = {
    "train": "Train a model, or resume its run",
    "evaluate": "Evaluate a model on labelled trees or texts",
    "predict": "Predict the sentiment of each argument, line or row",
    "explain": "Show the phrases that determined a text's prediction, and its aspects",
    "summarize": "Summarize a file of reviews: their sentiment and their topics",
    "export": "Write a SavedModel or an ONNX file that takes raw text",
    "serve": "Serve a model over HTTP",
    "sweep": "Train every combination of some flags' values",
    "report": "Write a table and figures for finished runs",
    "reproduce": "Train and report every row of both papers",
    "demo": "Fine-tune, export, explain and summarize on sample reviews",
}
_HELP_FLAGS = {"--help", "-h"}
_INTERRUPTED_EXIT_STATUS = 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command in `arguments`, by default `sys.argv`, and return the exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        with use_flag_syntax():
            _dispatch_command(sys.argv[1:] if arguments is None else arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Otherwise the flush at exit raises again.
    except KeyboardInterrupt:
        return _INTERRUPTED_EXIT_STATUS
    except InputError as error:
        logger.error("Error: %s", error)
        return 1
    except OSError as error:
        logger.error("Error: %s", f"{error.filename}: {error.strerror}" if error.filename else error)
        return 1
    return 0


def load_command(name: str) -> Command:
    if name not in COMMAND_SUMMARIES:
        hint = f"the first argument must be one of {', '.join(COMMAND_SUMMARIES)}"
        if close_matches := difflib.get_close_matches(name, COMMAND_SUMMARIES, 1):
            hint = f"did you mean {close_matches[0]}?"
        raise InputError(f"Unknown command {name!r}; {hint}")
    return importlib.import_module(f"sentiment_tf.cli.{name}").COMMAND


def _dispatch_command(arguments: Sequence[str]) -> None:
    name, *arguments = arguments or ["--help"]
    if name == "help" or name in _HELP_FLAGS:
        names_command = arguments and arguments[0] in COMMAND_SUMMARIES
        print(_format_command_help(arguments[0]) if names_command else _format_overview())
    elif name == "--version":
        from importlib.metadata import version

        print(version("sentiment_tf"))
    elif _HELP_FLAGS.intersection(arguments[: arguments.index("--")] if "--" in arguments else arguments):
        print(_format_command_help(name))
    else:
        command = load_command(name)
        values, texts = parse_arguments(name, command, arguments)
        if command.takes_texts:
            command.run_command(values, texts)
        else:
            command.run_command(values)


def _format_overview() -> str:
    commands = "\n".join(f"  {name:<10} {summary}" for name, summary in COMMAND_SUMMARIES.items())
    return f"Usage: sentiment-tf COMMAND [FLAGS]\n\n{commands}\n\nsentiment-tf COMMAND --help lists a command's flags."


def _format_command_help(name: str) -> str:
    command = load_command(name)
    return f"{COMMAND_SUMMARIES[name]}.\nUsage: sentiment-tf {name} {command.usage}\n\n{format_flag_help(command)}"
