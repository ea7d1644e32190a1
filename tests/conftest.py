import gc
import os
import shutil

import pytest
from hypothesis import settings

from sentiment_tf.cli import startup
from tests.helpers.cli import run_cli
from tests.helpers.files import SHARED_DATA_DIRECTORY
from tests.helpers.treebank import write_treebank

# TensorFlow reads these when the first test that needs it imports it.
os.environ.update(TF_CPP_MIN_LOG_LEVEL="3", TF_NUM_INTRAOP_THREADS="1", TF_NUM_INTEROP_THREADS="2")
gc.set_threshold(50_000)  # Importing TensorFlow and tracing allocate many long-lived objects.
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

TINY_MODEL_FLAGS = ["--embedding_size=12", "--epochs=3", "--learning_rate=0.1", "--dropout=0.1", "--evals_per_epoch=2"]
_SLOWEST_MODULES = ("test_bundled_model.py", "test_transformer.py")


def pytest_collection_modifyitems(items):
    """Run the slowest modules first, so that no worker is idle at the end."""
    items.sort(key=lambda item: item.path.name not in _SLOWEST_MODULES)


@pytest.fixture(scope="session", autouse=True)
def isolate_cache_directory(tmp_path_factory):
    os.environ["SENTIMENT_TF_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session", autouse=True)
def disable_tensorflow_startup():
    """Thread counts can be set only once in a process, so in-process commands use the environment's, set above."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(startup, "start_tensorflow", lambda *args, **kwargs: None)
        yield


@pytest.fixture(scope="session", autouse=True)
def limit_grappler_passes():
    """A tiny model's step takes longer to optimize than to run. Training in a subprocess still uses every pass."""
    from sentiment_tf.ops.graph import configure_graph_calls
    from sentiment_tf.training.step import StepRunner

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(StepRunner, "run_steps", configure_graph_calls()(StepRunner.run_steps))
        yield


@pytest.fixture(scope="session")
def treebank(tmp_path_factory):
    return write_treebank(tmp_path_factory.mktemp("treebank"))


@pytest.fixture(scope="session")
def sst():
    if not (SHARED_DATA_DIRECTORY / "sst").is_dir():
        pytest.skip("needs the real treebank")
    return SHARED_DATA_DIRECTORY / "sst"


@pytest.fixture(scope="session")
def train_tiny_model(treebank, tmp_path_factory):
    """A memoized function from `train` flags to the directory of a tiny model trained with them."""
    directories = {}

    def train_once(*flags):
        if flags not in directories:
            directories[flags] = tmp_path_factory.mktemp("model")
            run_cli("train", f"--data={treebank}", f"--model_dir={directories[flags]}", *TINY_MODEL_FLAGS, *flags)
        return directories[flags]

    return train_once


@pytest.fixture(scope="session")
def saved_model_directory(train_tiny_model, tmp_path_factory):
    """The default tiny model's SavedModel, whose model directory is deleted. Copy it before modifying it."""
    working_directory = tmp_path_factory.mktemp("exported")
    source = shutil.copytree(train_tiny_model(), working_directory / "run")
    run_cli("export", f"--model_dir={source}", f"--export_dir={working_directory}/export")
    shutil.rmtree(source)
    return working_directory / "export"


@pytest.fixture(scope="session")
def bundled_model():
    import sentiment_tf

    return sentiment_tf.load()


@pytest.fixture(scope="session")
def bundled_onnx_directory(bundled_model, tmp_path_factory):
    """A directory with the bundled model's `model.onnx`. Copy it before modifying it."""
    directory = tmp_path_factory.mktemp("onnx")
    bundled_model.export(directory, format="onnx")
    return directory
