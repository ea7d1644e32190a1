"""How `run.sh` finds a Python and prepares `.venv`, on a stub project. `.ci/run` runs its real installation."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.helpers.files import REPOSITORY_ROOT

REQUIRED_VERSION = (REPOSITORY_ROOT / ".python-version").read_text().strip()
OTHER_PYTHON = '#!/bin/sh\n[ "$1" = -V ] && echo "Python 3.15.1" || exit 1\n'
SHELL_TOOLS = ("bash", "cat", "cksum", "dirname", "mktemp", "mv", "tee", "tr")
# Prints the constraints that pip was given, and exits before it downloads anything.
PIP_STUB = """import os, sys
if "--editable" in sys.orig_argv:
    os.write(2, open(os.environ["PIP_CONSTRAINT"], "rb").read())
    os._exit(0)
"""


def write_executable(path, script):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(script)
    path.chmod(0o755)
    return path


@pytest.fixture
def project(tmp_path):
    """A project in a path with a space, whose `bin` has the shell tools and a `python3` of another version."""
    directory = tmp_path / "a project"
    (directory / "sentiment_tf").mkdir(parents=True)
    for name in ("run.sh", "setup.cfg", ".python-version"):
        shutil.copy(REPOSITORY_ROOT / name, directory)
    (directory / "constraints.txt").write_text("example==1.0\n")
    (directory / "sentiment_tf" / "__init__.py").touch()
    (directory / "sentiment_tf" / "__main__.py").write_text("import pip, sys; print(sys.prefix, *sys.argv[1:])")
    (directory / "sitecustomize.py").write_text(PIP_STUB)
    write_executable(directory / "bin" / "python3", OTHER_PYTHON)
    for name in SHELL_TOOLS:
        (directory / "bin" / name).symlink_to(shutil.which(name))
    return directory


def run_script(project, arguments=("predict",), **variables):
    environment = os.environ | {"PATH": str(project / "bin"), "PYTHONPATH": str(project), "PYTHON": ""} | variables
    command = [project / "run.sh", *arguments]
    return subprocess.run(command, capture_output=True, text=True, cwd=project, env=environment)


def test_run_script_installs_pinned_versions_until_they_change(project):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", project / ".venv"], check=True)
    result = run_script(project)
    assert result.stdout == f"{project / '.venv'} predict\n"
    assert "example==1.0" in result.stderr
    assert not list(project.glob(".venv.old.*"))
    result = run_script(project, arguments=())
    assert (result.stdout, result.stderr) == (f"{project / '.venv'} demo\n", "")
    (project / "constraints.txt").write_text("example==2.0\n")
    assert "example==2.0" in run_script(project).stderr


@pytest.mark.parametrize("source", ["path", "uv"])
def test_run_script_finds_required_python_and_keeps_unusable_venv(project, source):
    if source == "path":
        write_executable(project / "bin" / f"python{REQUIRED_VERSION}", f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
    else:
        script = (
            f'#!/bin/sh\nif [ "$2" = install ]; then : >installed; else [ -f installed ] && echo "{sys.executable}"; fi'
        )
        write_executable(project / "bin" / "uv", script)
    write_executable(project / ".venv" / "bin" / "python", OTHER_PYTHON)
    result = run_script(project)
    assert result.stdout == f"{project / '.venv'} predict\n"
    [backup_directory] = project.glob(".venv.old.*")
    assert (backup_directory / ".venv" / "bin" / "python").read_text() == OTHER_PYTHON
    assert str(backup_directory) in result.stderr


@pytest.mark.parametrize(("variables", "expected"), [({}, "install uv"), ({"PYTHON": "python3"}, "3.15.1")])
def test_run_script_without_required_python_exits_with_error(project, variables, expected):
    result = run_script(project, **variables)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert f"Python {REQUIRED_VERSION}" in result.stderr
    assert expected in result.stderr
    assert not (project / ".venv").exists()
