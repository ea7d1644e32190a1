"""Functions that run the command line."""

import contextlib
import io
import json
import subprocess
import sys

from sentiment_tf.cli.main import main
from tests.helpers.files import REPOSITORY_ROOT

CLI_COMMAND = [sys.executable, "-m", "sentiment_tf"]


def invoke_cli(*arguments):
    """Run the command in this process, and return its exit status, stdout and stderr."""
    stdout = io.StringIO()
    stderr = io.StringIO()
    with contextlib.redirect_stdout(stdout), contextlib.redirect_stderr(stderr):
        status = main([str(argument) for argument in arguments])
    return status, stdout.getvalue(), stderr.getvalue()


def run_cli(*arguments):
    status, stdout, stderr = invoke_cli(*arguments)
    assert status == 0, stderr
    return stdout


def get_cli_error(*arguments):
    """Return the one-line message of a command that must fail."""
    status, _, stderr = invoke_cli(*arguments)
    assert status == 1
    assert stderr.count("Error: ") == 1
    assert stderr.splitlines()[-1].startswith("Error: ")
    return stderr.splitlines()[-1]


def spawn_cli(*arguments, **options):
    return subprocess.run(
        [*CLI_COMMAND, *map(str, arguments)], capture_output=True, text=True, cwd=REPOSITORY_ROOT, **options
    )


def parse_json_lines(output):
    return [json.loads(line) for line in output.split("\n") if line]
