"""`Command`, the flags that several commands share, argument parsing and help. Nothing here imports TensorFlow."""

import difflib
import shutil
import textwrap
from collections.abc import Callable, Sequence
from typing import NamedTuple

from absl import flags
from absl.flags import FlagValues

from sentiment_tf.config.flags import define_config_flags, format_parse_error, get_preset_path, list_presets
from sentiment_tf.errors import InputError
from sentiment_tf.io.rows import INPUT_FORMATS

_MAX_HELP_WIDTH = 110
_HELP_INDENT = " " * 6


class Command(NamedTuple):
    """What each command's module exports as `COMMAND`."""

    usage: str
    define_flags: Callable[[FlagValues], None]  # Help lists the flags in the order of their definition.
    run_command: Callable[..., None]  # Called with the FlagValues, and then the list of texts if `takes_texts`.
    required_flags: Sequence[str] = ()
    takes_texts: bool = False


def define_model_flags(values: FlagValues) -> None:
    """Define --model_dir, --cell and --english_only, for a command that loads a model."""
    flags.DEFINE_string("model_dir", "", "The model directory. The default is the bundled model.", values)
    define_config_flags(values, ["cell"])
    flags.DEFINE_bool(
        "english_only", True, "Keep the model's language check, if it has one. --noenglish_only turns it off.", values
    )


def define_input_flags(values: FlagValues) -> None:
    """Define --input and the flags that say how to read it."""
    flags.DEFINE_string("input", "", "A file of texts, or - for standard input.", values)
    define_enum_flag(
        values, "input_format", ("auto", *INPUT_FORMATS), "The input's format, if its extension doesn't tell."
    )
    define_config_flags(values, ["text_column", "sheet", "encoding"])


def define_overwrite_flag(values: FlagValues) -> None:
    flags.DEFINE_boolean("overwrite", False, "Replace an output file even if it is not an unchanged output.", values)


def define_training_flags(values: FlagValues) -> None:
    """Define --preset and a flag for every setting of a run."""
    flags.DEFINE_string("preset", "", f"A built-in flagfile: {', '.join(list_presets())}.", values)
    define_config_flags(values)


def define_split_flag(values: FlagValues) -> None:
    define_enum_flag(values, "split", ("test", "dev", "train"), "The file of a data directory to evaluate on.")


def define_enum_flag(values: FlagValues, name: str, choices: Sequence[str], help_text: str) -> None:
    """Define a flag whose default is the first of `choices`."""
    flags.DEFINE_enum(name, choices[0], choices, help_text, values)


def create_flag_values(command: Command) -> FlagValues:
    values = FlagValues()
    command.define_flags(values)
    return values


def parse_arguments(name: str, command: Command, arguments: Sequence[str]) -> tuple[FlagValues, list[str]]:
    """Return the flag values and the positional texts in `arguments`. Every argument after `--` is a text."""
    values = create_flag_values(command)
    flag_count = arguments.index("--") if "--" in arguments else len(arguments)
    flag_arguments = _expand_presets(arguments[:flag_count]) if "preset" in values else arguments[:flag_count]
    try:
        texts = values(["sentiment-tf", *flag_arguments])[1:] + list(arguments[flag_count + 1 :])
    except flags.UnrecognizedFlagError as error:
        hint = "; put -- before a text that starts with a dash" if command.takes_texts else ""
        if close_matches := difflib.get_close_matches(error.flagname, list(values), 1):
            hint = f"; did you mean --{close_matches[0]}?"
        raise InputError(f"Unknown flag --{error.flagname}{hint}") from None
    except (flags.Error, UnicodeError) as error:
        raise InputError(format_parse_error(error)) from None
    if "preset" in values and values.preset:
        raise InputError("--preset is not valid inside a flagfile; include the file with --flagfile")
    if texts and not command.takes_texts:
        raise InputError(f"{name} takes only flags, but got {texts[0]!r}; write a flag as --name=value")
    for flag_name in command.required_flags:
        if not values[flag_name].value:
            raise InputError(f"{name} needs --{flag_name}. Usage: sentiment-tf {name} {command.usage}")
    return values, texts


def _expand_presets(arguments: Sequence[str]) -> list[str]:
    """Replace each `--preset=NAME` or `--preset NAME` with the `--flagfile` of that preset."""
    expanded_arguments = []
    remaining_arguments = iter(arguments)
    for argument in remaining_arguments:
        flag, equals_sign, value = argument.partition("=")
        if flag in ("--preset", "-preset"):
            argument = f"--flagfile={get_preset_path(value if equals_sign else next(remaining_arguments, ''))}"
        expanded_arguments.append(argument)
    return expanded_arguments


def format_flag_help(command: Command) -> str:
    """Return each flag of `command` with its default and its help text."""
    width = min(shutil.get_terminal_size().columns, _MAX_HELP_WIDTH)
    values = create_flag_values(command)
    lines = []
    for name in values:
        flag = values[name]
        lines.append(f"  --{name}" + (f" (default {flag.default})" if flag.default not in ("", [], None) else ""))
        help_text = flag.help.partition(";\n")[0]  # absl appends a second line to the help of a multi-string flag.
        lines.append(textwrap.fill(help_text, width, initial_indent=_HELP_INDENT, subsequent_indent=_HELP_INDENT))
    lines += ["  --flagfile", f"{_HELP_INDENT}A file with one flag per line. A later flag overrides an earlier one."]
    return "\n".join(lines)
