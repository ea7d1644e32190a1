"""Model directories: every stored format, damaged files, and copies."""

import json
import shutil

import numpy as np
import pytest

import sentiment_tf
from sentiment_tf.errors import InputError
from sentiment_tf.model_format import metadata
from sentiment_tf.model_format.assets import write_assets
from sentiment_tf.models.serialization import copy_model, load_network, write_model
from sentiment_tf.models.weights import get_weight_arrays
from tests.helpers.files import REPOSITORY_ROOT
from tests.helpers.models import stack_probabilities
from tests.helpers.random_networks import build_batch, build_random_network

FIXTURE_DIRECTORY = REPOSITORY_ROOT / "tests" / "fixtures"


@pytest.fixture
def model_directory(tmp_path):
    return shutil.copytree(FIXTURE_DIRECTORY / f"format_{metadata.FORMAT_VERSION}" / "model", tmp_path / "model")


def update_json(path, modify_value):
    path.write_text(json.dumps(modify_value(json.loads(path.read_text()))))


@pytest.mark.parametrize("version", range(1, metadata.FORMAT_VERSION + 1))
def test_stored_model_of_each_format_predicts_as_before(version):
    directory = FIXTURE_DIRECTORY / f"format_{version}"
    assert json.loads((directory / "model" / "model.json").read_text())["format"] == version
    expected = json.loads((directory / "answers.json").read_text())
    model = sentiment_tf.load(directory / "model")
    np.testing.assert_allclose(stack_probabilities(model.predict(list(expected))), list(expected.values()), atol=1e-5)
    assert model.model_config.text_rules == bool(model.model_config.context_size) == (version >= 4)


def test_current_format_fixture_has_every_architecture_setting(model_directory):
    """If this fails, a new field of ModelConfig needs a new format, a migration and a fixture."""
    stored_settings = json.loads((model_directory / "model.json").read_text())["architecture"]
    assert stored_settings == vars(metadata.read_model_metadata(model_directory).model_config)


def test_quantized_table_has_bounded_error_and_predicts_as_simulated(tmp_path):
    network, weights = build_random_network(context_size=2)
    network.embedder.simulate_quantization = True
    write_model(network, tmp_path)
    loaded_network = load_network(tmp_path)
    arrays = get_weight_arrays(loaded_network)
    codes = arrays["embedder.table"]
    scales = arrays["embedder.scales"]
    assert codes.dtype == np.int8
    assert (np.abs(codes * scales - weights["embedder.table"]) <= 0.5001 * scales).all()
    batch = build_batch(network)
    np.testing.assert_array_equal(loaded_network.score_batch(batch).text_logits, network.score_batch(batch).text_logits)


@pytest.mark.parametrize("file_name", ["model.json", "weights.npz", "vocabulary.json", "parser/weights.npz"])
def test_load_rejects_truncated_file(model_directory, file_name):
    path = model_directory / file_name
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match=file_name):
        sentiment_tf.load(model_directory)


def test_load_rejects_flipped_bit(model_directory):
    content = bytearray((model_directory / "weights.npz").read_bytes())
    content[content.index(b"NUMPY") + 140] ^= 1  # Just after the header of the first array.
    (model_directory / "weights.npz").write_bytes(content)
    with pytest.raises(InputError, match=r"weights\.npz"):
        load_network(model_directory)


@pytest.mark.parametrize(
    ("file_name", "modify_value", "expected_pattern"),
    [
        ("vocabulary.json", lambda entries: [*entries[:-1], entries[1]], "vocabulary.json"),
        ("vocabulary.json", lambda entries: [*entries[:-1], 7], "vocabulary.json"),
        ("vocabulary.json", lambda entries: [*entries, "extra"], r"embedder\.table with shape"),
        ("model.json", lambda fields: fields | {"temperature": 0}, "model.json.*temperature"),
        ("model.json", lambda fields: {"format": 99}, "format 99"),
    ],
)
def test_load_rejects_invalid_content(model_directory, file_name, modify_value, expected_pattern):
    update_json(model_directory / file_name, modify_value)
    with pytest.raises(InputError, match=expected_pattern):
        load_network(model_directory)


def test_load_rejects_missing_vocabulary(model_directory):
    (model_directory / "vocabulary.json").unlink()
    with pytest.raises(InputError, match=r"vocabulary\.json"):
        load_network(model_directory)


def test_write_assets_rejects_path_outside_directory(tmp_path):
    with pytest.raises(InputError, match=r"outside\.txt"):
        write_assets(tmp_path / "model", {"../outside.txt": b""})
    assert not (tmp_path / "outside.txt").exists()


def test_run_metadata_ignores_unknown_settings_and_defaults_absent_ones(model_directory):
    assert metadata.read_run_metadata(model_directory) is None
    fields = {"data": ["sst"], "settings": {"from_a_later_release": 1, "epochs": 7}, "checksum": 5}
    (model_directory / "run.json").write_text(json.dumps(fields))
    settings, checksum = metadata.read_run_metadata(model_directory)
    assert (settings.training_config.epochs, settings.training_config.balance, checksum) == (7, (0,), 5)
    (model_directory / "run.json").write_text("{")
    assert load_network(model_directory).model_config == settings.model_config


def test_copy_model_omits_training_files(tmp_path):
    source_directory = FIXTURE_DIRECTORY / "format_2" / "model"
    copy_model(source_directory, tmp_path)
    expected_paths = {
        prefix + name for prefix in ("", "parser/") for name in ("model.json", "vocabulary.json", "weights.npz")
    }
    assert {path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*") if path.is_file()} == expected_paths
    assert all((tmp_path / path).read_bytes() == (source_directory / path).read_bytes() for path in expected_paths)
