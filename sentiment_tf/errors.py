"""`InputError`, and the formatting of messages that name a setting.

A message names a setting through `Setting`, which is formatted as a Python keyword, or as a flag while a command runs:

    raise InputError(t"{path} has no column {name!r}; pass {Setting('text_column')}")
"""

import contextlib
import dataclasses
import shlex
import sys
from collections.abc import Iterator
from string.templatelib import Template, convert

type Message = str | Template

_uses_flag_syntax = False  # Process-wide and not a ContextVar, so that a command's worker threads see it.


@dataclasses.dataclass(frozen=True)
class Setting:
    """A setting in a message: `Setting("classes", (1, 0))` is `--classes=1,0` or `classes=[1, 0]`."""

    name: str
    value: object = None

    def __str__(self) -> str:
        return self.format_flag() if _uses_flag_syntax else self.format_keyword()

    def format_flag(self) -> str:
        match self.value:
            case None | True:
                return f"--{self.name}"
            case False:
                return f"--no{self.name}"
            case tuple() | list():
                return f"--{self.name}={shlex.quote(','.join(map(str, self.value)))}"
        return f"--{self.name}={shlex.quote(str(self.value))}"

    def format_keyword(self) -> str:
        if self.value is None:
            return f"`{self.name}`"
        return f"{self.name}={list(self.value) if isinstance(self.value, tuple) else self.value!r}"


class InputError(ValueError):
    """A file, setting or directory is invalid. The message is one line with the cause and the next step.

    `settings` holds the names of the settings in the message, in order, if the message is a template string.
    """

    def __init__(self, message: Message = "") -> None:
        super().__init__(format_message(message))
        self.settings = tuple(_find_setting_names(message))


def format_message(message: Message) -> str:
    """Format a template string, and any nested in it, as an f-string would be formatted."""
    if not isinstance(message, Template):
        return message
    pieces = []
    for piece in message:
        if isinstance(piece, str):
            pieces.append(piece)
        else:
            value = format_message(piece.value) if isinstance(piece.value, Template) else piece.value
            pieces.append(format(convert(value, piece.conversion), piece.format_spec))
    return "".join(pieces)


def _find_setting_names(value: object) -> Iterator[str]:
    match value:
        case Setting():
            yield value.name
        case InputError():
            yield from value.settings
        case Template():
            for nested_value in value.values:
                yield from _find_setting_names(nested_value)


@contextlib.contextmanager
def use_flag_syntax() -> Iterator[None]:
    """Format every `Setting` as a flag inside the block. Only the command line's entry point calls this."""
    global _uses_flag_syntax
    previous = _uses_flag_syntax
    _uses_flag_syntax = True
    try:
        yield
    finally:
        _uses_flag_syntax = previous


def format_install_command(extra: str) -> str:
    """Return the instruction to install `extra`. It names this interpreter, since `pip` on PATH may be another's."""
    return f'run {shlex.quote(sys.executable)} -m pip install ".[{extra}]" in the checkout'
