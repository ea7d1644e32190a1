"""The settings as absl flags, and the presets, which are flagfiles."""

from collections.abc import Iterable
from pathlib import Path

from absl import flags

from sentiment_tf.config.schema import FIELDS, SettingValue, format_flag_value
from sentiment_tf.errors import InputError, Setting
from sentiment_tf.paths import PRESET_DIRECTORY

SETTING_NAMES = ("data", *FIELDS)
_DATA_HELP = "`sst`, a directory of train, dev and test files, or one file. Training takes several, with commas."


def list_presets() -> list[str]:
    return sorted(path.stem for path in PRESET_DIRECTORY.glob("*.flags"))


def get_preset_path(name: str) -> Path:
    if name not in list_presets():
        raise InputError(t"{Setting('preset')} must be one of {', '.join(list_presets())}; got {name!r}")
    return PRESET_DIRECTORY / f"{name}.flags"


def define_config_flags(values: flags.FlagValues, names: Iterable[str] = SETTING_NAMES) -> None:
    """Define a flag in `values` for each setting in `names`. absl's global FLAGS belong to the host program."""
    for name in names:
        if name == "data":
            flags.DEFINE_string(name, "", _DATA_HELP, values)
            continue
        field = FIELDS[name]
        choices = field.metadata["choices"]
        help_text = field.metadata["help"] + (f" One of {', '.join(choices)}." if choices else "")
        match field.default:
            case bool(default):
                flags.DEFINE_boolean(name, default, help_text, values)
            case int(default):
                flags.DEFINE_integer(name, default, help_text, flag_values=values)
            case float(default):
                flags.DEFINE_float(name, default, help_text, flag_values=values)
            case str(default) | tuple(default):  # The configuration's constructor parses a tuple's string.
                flags.DEFINE_string(name, format_flag_value(name, default), help_text, values)


def get_explicit_flags(values: flags.FlagValues) -> dict[str, SettingValue]:
    """Return the settings in `values` that the arguments or a flagfile set."""
    return {name: getattr(values, name) for name in SETTING_NAMES if name in values and values[name].present}


def format_parse_error(error: flags.Error | UnicodeError) -> str:
    """Return absl's error message on one line."""
    return " ".join(str(error).removeprefix("ERROR:: ").split())


def parse_settings(*arguments: str) -> dict[str, SettingValue]:
    """Return the settings in `arguments`, which may include `--flagfile`."""
    values = flags.FlagValues()
    define_config_flags(values)
    try:
        values(["sentiment-tf", *arguments])
    except (flags.Error, UnicodeError) as error:
        raise InputError(format_parse_error(error)) from None
    return get_explicit_flags(values)


def read_preset(name: str) -> dict[str, SettingValue]:
    return parse_settings(f"--flagfile={get_preset_path(name)}")
