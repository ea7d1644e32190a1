"""Argument parsing, help, and error reporting."""

import re
import subprocess
import sys

import pytest

from sentiment_tf.cli.flags import create_flag_values, parse_arguments
from sentiment_tf.cli.main import COMMAND_SUMMARIES, load_command
from tests.helpers.cli import get_cli_error, run_cli
from tests.helpers.files import REPOSITORY_ROOT

TRAIN = ["train", "--data=x", "--model_dir=y"]


@pytest.mark.parametrize(
    ("arguments", "expected_text"),
    [
        (["trian"], "train?"),
        ([*TRAIN, "--epoch=3"], "--epochs?"),
        ([*TRAIN, "--attention", "false"], "'false'"),
        ([*TRAIN, "--dropout=2"], "--dropout"),
        ([*TRAIN, "--model=gru", "--attention"], "--model=gru"),
        ([*TRAIN, "--model_dir=bundled"], "--model_dir=bundled"),
        ([*TRAIN, "--data=reviews --final.csv"], "--data: reviews --final.csv "),
        (["train", "--flagfile=missing.flags"], "missing.flags"),
        (["train", "--data=x"], "--model_dir"),
        (["predict", "--model_dir=missing", "fine"], "model.json"),
        (["predict", "--input=missing.csv"], "missing.csv"),
        (["predict", "--epochs=3", "fine"], "--epochs"),
    ],
    ids=str,
)
def test_invalid_arguments_exit_with_error(arguments, expected_text):
    assert expected_text in get_cli_error(*arguments)


def test_later_flag_overrides_preset():
    arguments = ["--preset", "tree_gru_attention", "--attention=false", "--model_dir=m"]
    values, _ = parse_arguments("train", load_command("train"), arguments)
    assert (values.attention, values.vectors) == (False, "glove.840B.300d")


def test_arguments_after_double_dash_are_texts():
    values, texts = parse_arguments("predict", load_command("predict"), ["a", "--aspects", "--", "--help"])
    assert (values.aspects, texts) == (True, ["a", "--help"])


@pytest.mark.parametrize("name", COMMAND_SUMMARIES)
def test_help_and_manual_list_every_flag(name):
    manual = "".join(path.read_text() for path in (REPOSITORY_ROOT / "docs").glob("*.md"))
    flag_names = set(create_flag_values(load_command(name)))
    assert flag_names - set(re.findall(r"--(\w+)", run_cli(name, "--help"))) == set()
    assert flag_names - set(re.findall(r"--(?:no)?(\w+)", manual)) == set()


def test_version_matches_setup_cfg():
    assert f"version = {run_cli('--version').strip()}\n" in (REPOSITORY_ROOT / "setup.cfg").read_text()


def test_help_and_invalid_arguments_do_not_import_tensorflow():
    command_lines = [
        "train --data=missing --model_dir=model",
        "evaluate --data=missing",
        "predict --input=missing",
        "export --model_dir=missing --export_dir=export",
        "sweep --data=missing --runs_dir=runs",
        "report --runs_dir=missing",
    ]
    script = (
        "import sys; from sentiment_tf.cli.main import COMMAND_SUMMARIES, main\n"
        "assert not any(main([name, '--help']) for name in COMMAND_SUMMARIES)\n"
        f"assert all(main(line.split()) == 1 for line in {command_lines})\n"
        "assert 'tensorflow' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True, cwd=REPOSITORY_ROOT, stdout=subprocess.DEVNULL)
