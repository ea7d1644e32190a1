"""The handling of the export directory, with stub serializers."""

import sys

import onnx
import pytest

from sentiment_tf.errors import InputError
from sentiment_tf.export import writer
from sentiment_tf.export.onnx import model as onnx_model
from sentiment_tf.export.warm_up import WARM_UP_FILE, write_warm_up_requests
from tests.helpers.files import snapshot_directory

ONNX_CONTENT = onnx.ModelProto(ir_version=9, producer_name="sentiment_tf").SerializeToString()
SAVED_MODEL_FILES = {"saved_model.pb", "variables/variables.index", str(WARM_UP_FILE)}


def write_stub_saved_model(_pipeline, directory):
    (directory / "variables").mkdir()
    (directory / "variables" / "variables.index").write_text("index")
    (directory / "saved_model.pb").write_text("node_probabilities")
    write_warm_up_requests(directory, ["serving_default"])


def list_files(directory):
    return {str(path.relative_to(directory)) for path in directory.rglob("*") if path.is_file()}


@pytest.fixture(autouse=True)
def stub_serializers(monkeypatch):
    monkeypatch.setattr(writer, "write_saved_model", write_stub_saved_model)
    monkeypatch.setattr(onnx_model, "serialize_onnx_model", lambda *_: ONNX_CONTENT)


def test_formats_share_directory_and_replace_earlier_exports(bundled_model, tmp_path):
    (tmp_path / ".staging.partial" / "variables").mkdir(parents=True)  # Left by a killed export.
    (tmp_path / "model.onnx").write_bytes(ONNX_CONTENT + b"older")
    for export_format in ("saved_model", "onnx", "saved_model"):
        bundled_model.export(tmp_path, format=export_format)
    assert list_files(tmp_path) == {"model.onnx", *SAVED_MODEL_FILES}
    assert (tmp_path / "model.onnx").read_bytes() == ONNX_CONTENT


@pytest.mark.parametrize("name", ["model.onnx", "saved_model.pb", "variables/variables.index", "assets/notes.txt"])
def test_foreign_file_is_refused_and_kept(bundled_model, tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("user content")
    expected = snapshot_directory(tmp_path)
    with pytest.raises(InputError, match=name) as error:
        bundled_model.export(tmp_path)
    assert error.value.settings == ("export_dir",)
    assert snapshot_directory(tmp_path) == expected


def test_user_warm_up_requests_are_kept(bundled_model, tmp_path):
    bundled_model.export(tmp_path)
    exported_content = (tmp_path / WARM_UP_FILE).read_bytes()
    for content, expected in ((exported_content + b"older", exported_content), (b"user content", b"user content")):
        (tmp_path / WARM_UP_FILE).write_bytes(content)
        bundled_model.export(tmp_path)
        assert (tmp_path / WARM_UP_FILE).read_bytes() == expected


def test_concurrent_export_is_refused_and_first_completes(bundled_model, tmp_path, monkeypatch):
    def write_during_second_export(pipeline, directory):
        write_stub_saved_model(pipeline, directory)
        with pytest.raises(InputError, match="Another process"):
            bundled_model.export(tmp_path / "export", format="onnx")

    monkeypatch.setattr(writer, "write_saved_model", write_during_second_export)
    bundled_model.export(tmp_path / "export")
    assert list_files(tmp_path / "export") == SAVED_MODEL_FILES


def test_export_does_not_write_to_parent(bundled_model, tmp_path):
    (tmp_path / "export").mkdir()
    tmp_path.chmod(0o555)
    modification_time = tmp_path.stat().st_mtime_ns  # Shows a write by root too, which ignores the mode.
    bundled_model.export(tmp_path / "export", format="onnx")
    assert tmp_path.stat().st_mtime_ns == modification_time
    assert list_files(tmp_path) == {"export/model.onnx"}


@pytest.mark.parametrize(
    ("arguments", "setting"), [({"format": "tflite"}, "format"), ({"default_outputs": ["aspects"]}, "default_outputs")]
)
def test_invalid_argument_is_named(bundled_model, tmp_path, arguments, setting):
    with pytest.raises(InputError) as error:
        bundled_model.export(tmp_path / "export", **arguments)
    assert error.value.settings[0] == setting


def test_missing_onnx_extra_is_named(bundled_model, tmp_path, monkeypatch):
    monkeypatch.delitem(sys.modules, onnx_model.__name__)
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(InputError, match=r"\[onnx\]"):
        bundled_model.export(tmp_path / "export", format="onnx")
    assert not list(tmp_path.iterdir())
