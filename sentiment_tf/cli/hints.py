"""Suggested commands, formatted for the way in which the user started the program."""

import os
import shlex
import shutil
import sys
from pathlib import Path


def get_program_name() -> str:
    """Return the name by which the program was invoked. `run.sh` passes it in the environment."""
    return os.environ.get("SENTIMENT_TF_PROGRAM", "sentiment-tf")


def format_tensorboard_command(log_directory: Path) -> str:
    executable = str(Path(sys.executable).with_name("tensorboard"))
    program = "tensorboard" if shutil.which("tensorboard") == executable else shlex.quote(executable)
    return f"Watch: {program} --logdir={shlex.quote(str(log_directory))}"
