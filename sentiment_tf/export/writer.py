"""Writing an export to a directory. It replaces an earlier export of this package, and no other file."""

from collections.abc import Sequence
from pathlib import Path

import tensorflow as tf

from sentiment_tf.errors import InputError, Setting, format_install_command
from sentiment_tf.export.saved_model import write_saved_model
from sentiment_tf.export.warm_up import EXTRA_ASSETS_DIRECTORY, WARM_UP_FILE, WARM_UP_MODEL_NAME
from sentiment_tf.inference.graph import InferencePipeline
from sentiment_tf.io.files import is_temporary_path, replace_file, stage_directory

_SAVED_MODEL_FILE = Path("saved_model.pb")
_ONNX_FILE = Path("model.onnx")
MAIN_FILES = {"saved_model": _SAVED_MODEL_FILE, "onnx": _ONNX_FILE}
_SAVED_MODEL_COMPANIONS = {
    Path("fingerprint.pb"),
    Path("variables", "variables.index"),
    Path("variables", "variables.data-00000-of-00001"),
}
# Bytes that identify this package's files: an output name, the encoded `producer_name` field, and a model name.
_FILE_SIGNATURES = {
    _SAVED_MODEL_FILE: b"node_probabilities",
    _ONNX_FILE: b"\x12\x0csentiment_tf",
    WARM_UP_FILE: WARM_UP_MODEL_NAME,
}


def write_export(
    pipeline: InferencePipeline, directory: Path, format: str, default_outputs: Sequence[str] = ()
) -> None:
    """Write `pipeline` in one `format`. `directory` may also hold an export in the other format."""
    if format not in MAIN_FILES:
        raise InputError(t"{Setting('format')} must be {' or '.join(MAIN_FILES)}; got {format!r}")
    if default_outputs and format != "onnx":
        raise InputError(t"{Setting('default_outputs')} needs {Setting('format', 'onnx')}")
    _check_no_foreign_files(directory)
    with stage_directory(directory, "export_dir") as staging_directory:
        try:
            if format == "onnx":
                _write_onnx_model(pipeline, staging_directory, default_outputs)
            else:
                write_saved_model(pipeline, staging_directory)
        except tf.errors.OpError as error:
            cause = error.message.rpartition("; ")[2].partition(" [Op:")[0].strip()
            raise InputError(f"Could not write {directory}: {cause}") from error
        _check_no_foreign_files(directory)
        # The user's own warm-up requests stay. A server loads a SavedModel once its main file appears, so that is last.
        new_files = _list_files(staging_directory) - _find_foreign_files(directory)
        for path in sorted(new_files, key=lambda path: path == _SAVED_MODEL_FILE):
            (directory / path).parent.mkdir(exist_ok=True)
            replace_file(staging_directory / path, directory / path)


def _write_onnx_model(pipeline: InferencePipeline, directory: Path, default_outputs: Sequence[str]) -> None:
    if pipeline.network.model_config.model_type.is_pretrained:
        raise InputError(t"A transformer's tokenizer has no ONNX form; pass {Setting('format', 'saved_model')}")
    try:
        from sentiment_tf.export.onnx.model import serialize_onnx_model
    except ModuleNotFoundError as error:
        command = format_install_command("onnx")
        raise InputError(t"{Setting('format', 'onnx')} needs {error.name}, from the extra: {command}") from error
    (directory / _ONNX_FILE).write_bytes(serialize_onnx_model(pipeline, default_outputs))


def _list_files(directory: Path) -> set[Path]:
    paths = (path.relative_to(directory) for path in directory.rglob("*") if not path.is_dir())
    return {path for path in paths if not is_temporary_path(path)}


def _find_foreign_files(directory: Path) -> set[Path]:
    """Return the relative paths of the files in `directory` that no export of this package wrote."""
    files = _list_files(directory)
    exported_files = {
        path for path in files & _FILE_SIGNATURES.keys() if _FILE_SIGNATURES[path] in (directory / path).read_bytes()
    }
    if _SAVED_MODEL_FILE in exported_files:
        exported_files |= _SAVED_MODEL_COMPANIONS
    return files - exported_files


def _check_no_foreign_files(directory: Path) -> None:
    """Raise InputError if `directory` has foreign files, other than those for TensorFlow Serving in `assets.extra`."""
    paths = sorted(path for path in _find_foreign_files(directory) if EXTRA_ASSETS_DIRECTORY not in path.parents)
    if paths:
        raise InputError(
            t"{directory} holds {paths[0]}, which is no part of an export of this package; "
            t"pass an empty {Setting('export_dir')}"
        )
