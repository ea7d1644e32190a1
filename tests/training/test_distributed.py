"""Training on several devices and on several workers."""

import json
import os
import socket
import subprocess
import sys

from tests.conftest import TINY_MODEL_FLAGS
from tests.helpers.cli import CLI_COMMAND
from tests.helpers.files import REPOSITORY_ROOT
from tests.helpers.models import assert_same_run

# The last batch of 157 trees has one, so one replica gets no example.
FLAGS = ("--dropout=0", "--batch_size=12", "--epochs=2", "--attention", "--learning_rate=0.02", "--average_epochs=1")
TIMEOUT_SECONDS = 300
TWO_DEVICE_SCRIPT = """
import sys, tensorflow as tf
from sentiment_tf.cli import main
cpu = tf.config.list_physical_devices("CPU")[0]
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
status = main.main(sys.argv[1:])
assert len(tf.config.list_logical_devices("CPU")) == 2
sys.exit(status)
"""


def build_train_arguments(treebank, model_directory, strategy):
    paths = [f"--data={treebank}", f"--model_dir={model_directory}"]
    return ["train", *paths, *TINY_MODEL_FLAGS, *FLAGS, f"--strategy={strategy}"]


def test_mirrored_strategy_matches_single_device(train_tiny_model, treebank, tmp_path):
    command = [sys.executable, "-c", TWO_DEVICE_SCRIPT, *build_train_arguments(treebank, tmp_path, "mirrored")]
    subprocess.run(command, check=True, cwd=REPOSITORY_ROOT, timeout=TIMEOUT_SECONDS)
    assert_same_run(tmp_path, train_tiny_model(*FLAGS), tolerance=1e-3)


def test_multi_worker_strategy_matches_single_worker_and_only_chief_writes(train_tiny_model, treebank, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        cluster = {"worker": [f"127.0.0.1:{server.getsockname()[1]}" for server in (first, second)]}
    workers = []
    for index in range(2):
        command = [*CLI_COMMAND, *build_train_arguments(treebank, tmp_path / str(index), "multi_worker")]
        tf_config = json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}})
        workers.append(subprocess.Popen(command, env=os.environ | {"TF_CONFIG": tf_config}, cwd=REPOSITORY_ROOT))
    try:
        assert [worker.wait(TIMEOUT_SECONDS) for worker in workers] == [0, 0]
    finally:
        for worker in workers:
            worker.kill()
    assert_same_run(tmp_path / "0", train_tiny_model(*FLAGS), tolerance=1e-3)
    assert not (tmp_path / "1").exists()
