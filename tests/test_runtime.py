"""A model in a worker process either predicts or raises at once."""

import json
import subprocess
import sys

import pytest

from tests.helpers.files import REPOSITORY_ROOT

MODEL_DIRECTORY = REPOSITORY_ROOT / "tests" / "fixtures" / "format_2" / "model"
FORK_SCRIPT = """
import json, multiprocessing, sys
import keras, tensorflow as tf

def run_in_fork(function, *arguments, initializer=None):
    with multiprocessing.get_context("fork").Pool(1, initializer) as pool:
        try:
            return pool.apply_async(function, arguments).get(timeout=150)[0]["label"]
        except ValueError as error:
            return str(error)

def load_model():
    global model
    import sentiment_tf
    model = sentiment_tf.load(sys.argv[1])

def call_model(method="predict", *arguments):
    return getattr(model, method)(*arguments or [["superb"]])

def train_model():
    import sentiment_tf
    sentiment_tf.train((["good", "bad"], [1, 0]))

results = {"before": run_in_fork(call_model, initializer=load_model)}
tf.constant(1)
if sys.platform == "linux":
    results["first imported"] = run_in_fork(call_model, initializer=load_model)
load_model()
results["inherited"] = run_in_fork(call_model)
results["unpickled"] = run_in_fork(model.predict, ["superb"])
results["loaded again"] = run_in_fork(call_model, initializer=load_model)
results["evaluated"] = run_in_fork(call_model, "evaluate", (["good"], [4]))
results["exported"] = run_in_fork(call_model, "export", "export")
results["trained"] = run_in_fork(train_model)
results["parent"] = call_model()[0]["label"]
print(json.dumps(results))
"""
FORKSERVER_SCRIPT = """
import json, multiprocessing, sys
import sentiment_tf

model = sentiment_tf.load(sys.argv[1])

def predict_score(text):
    return model.predict(text)[0]["score"]

if __name__ == "__main__":
    with multiprocessing.get_context("forkserver").Pool(1) as pool:
        pending = pool.apply_async(predict_score, ["superb"])
        print(json.dumps([predict_score("superb"), pending.get(timeout=150)]))
"""

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs fork")


def run_script(source, directory):
    (directory / "script.py").write_text(source)
    command = [sys.executable, directory / "script.py", MODEL_DIRECTORY]
    result = subprocess.run(command, capture_output=True, text=True, cwd=directory)
    assert result.returncode == 0, result.stderr[-3000:]
    return json.loads(result.stdout)


def test_forked_worker_raises_once_tensorflow_has_started(tmp_path):
    results = run_script(FORK_SCRIPT, tmp_path)
    assert results.pop("before") == results.pop("parent")
    for case, message in results.items():
        assert "get_context('spawn')" in message, case


def test_forkserver_worker_uses_module_level_model(tmp_path):
    parent_score, worker_score = run_script(FORKSERVER_SCRIPT, tmp_path)
    assert worker_score == pytest.approx(parent_score)
