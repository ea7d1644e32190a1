"""The `serve` command."""

import importlib.metadata
import json
import signal
import socket

import pytest

from sentiment_tf import limits
from tests.helpers.cli import get_cli_error
from tests.helpers.files import REPOSITORY_ROOT
from tests.serving.helpers import serve_in_process

# Runs the command as if the modules listed in the first argument were not installed.
SERVE_SCRIPT = """
import sys
sys.modules.update(dict.fromkeys(sys.argv[1].split(",")))
from sentiment_tf.cli.main import main
sys.exit(main(["serve", "--port=0", *sys.argv[2:]]))
"""
SMALL_ENVIRONMENT_MODULES = {"absl", "numpy", "tqdm"}  # As in docs/serving.md.


def list_unneeded_modules():
    """Return the top-level modules of the package's requirements that the small environment lacks."""
    requirements = (REPOSITORY_ROOT / "setup.cfg").read_text().partition("install_requires")[2].partition("[")[0]
    return {
        module
        for module, distributions in importlib.metadata.packages_distributions().items()
        if any(f" {name.lower()}>" in requirements for name in distributions)
    } - SMALL_ENVIRONMENT_MODULES


def approximate_floats(value):
    return json.loads(json.dumps(value), parse_float=lambda number: pytest.approx(float(number), abs=1e-4))


def test_serve_onnx_export_matches_api_without_tensorflow(bundled_model, bundled_onnx_directory):
    texts = ["The plot was dull, but the cast was superb. Go!", "", "Café 👍🏽 is lovely", "Not\0good", "cut \ud83d"]
    texts += [None, "x" * (limits.MAX_TEXT_CHARACTERS + 1), "这个电影很好看，我非常喜欢"]
    blocked_modules = list_unneeded_modules()
    assert {"tensorflow", "keras", "pyarrow"} <= blocked_modules
    arguments = (",".join(blocked_modules), f"--model_dir={bundled_onnx_directory}", "--max_texts=8")
    with serve_in_process(SERVE_SCRIPT, *arguments) as (process, client):
        assert client.predict_texts(texts) == approximate_floats(bundled_model.predict(texts))
        predictions = client.predict_texts(texts, aspects=True)
        assert predictions == approximate_floats(bundled_model.aspects(texts))
        assert [aspect["text"] for aspect in predictions[0]["aspects"]] == ["plot", "cast"]
        assert client.post_body(json.dumps({"texts": [""] * 9}))[0] == 422
        process.send_signal(signal.SIGTERM)
        assert process.wait() == 0
        assert len(process.stderr.readlines()) == 1  # The note that it is stopping.


def test_serve_reports_port_in_use():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        assert "--port" in get_cli_error("serve", f"--port={listener.getsockname()[1]}")


@pytest.mark.parametrize(
    ("file_name", "expected"),
    [("notes.txt", "model.json"), ("saved_model.pb", "--format=onnx"), ("model.onnx", "model.onnx")],
)
def test_serve_rejects_invalid_model_directory(tmp_path, file_name, expected):
    (tmp_path / file_name).write_text("not a model")
    assert expected in get_cli_error("serve", "--port=0", f"--model_dir={tmp_path}")
