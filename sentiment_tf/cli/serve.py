"""The `serve` command. With an ONNX export it needs only the packages of the extra `serve`."""

import importlib.util
from pathlib import Path

from absl import flags
from absl.flags import FlagValues

from sentiment_tf.cli import startup
from sentiment_tf.cli.flags import Command, define_model_flags
from sentiment_tf.errors import InputError, format_install_command
from sentiment_tf.inference.base_predictor import BasePredictor
from sentiment_tf.limits import RequestLimits
from sentiment_tf.model_format.metadata import MODEL_FILE
from sentiment_tf.paths import resolve_model_directory

_ONNX_FILE = "model.onnx"
_SERVER_MODULES = ("fastapi", "prometheus_client", "uvicorn")


def define_flags(values: FlagValues) -> None:
    defaults = RequestLimits()
    define_model_flags(values)
    values["model_dir"].help = "A model directory or an ONNX export. The default is the bundled model."
    flags.DEFINE_string("host", "127.0.0.1", "The address to listen on. 0.0.0.0 accepts other machines.", values)
    flags.DEFINE_integer("port", 8000, "The port to listen on. 0 picks a free one.", 0, 65535, values)
    for name, help_text in (
        ("max_body_bytes", "A request with a larger body gets status 413."),
        ("max_texts", "A request with more texts gets status 422."),
        ("max_queue_bytes", "While the requests in progress total more, a new one gets status 503."),
    ):
        flags.DEFINE_integer(name, getattr(defaults, name), help_text, lower_bound=1, flag_values=values)


def run_command(values: FlagValues) -> None:
    onnx_path = _find_onnx_export(resolve_model_directory(values.model_dir))
    for module in (*_SERVER_MODULES, *(["onnxruntime"] if onnx_path else [])):
        if not importlib.util.find_spec(module):
            raise InputError(f"serve needs {module}; {format_install_command('serve')}")
    if not values.host:
        raise InputError("--host is empty; pass an address, such as 127.0.0.1, or 0.0.0.0 for every interface")
    from sentiment_tf.serving.server import open_listener, run_server

    limits = RequestLimits(values.max_body_bytes, values.max_texts, values.max_queue_bytes)
    with open_listener(values.host, values.port) as listener:
        run_server(_load_predictor(values, onnx_path), listener, limits)


def _find_onnx_export(path: Path) -> Path | None:
    """Return the ONNX file that `path` names or holds, unless `path` is a model directory."""
    if path.suffix == ".onnx" and path.is_file():
        return path
    if (path / MODEL_FILE).exists():
        return None
    if (path / _ONNX_FILE).is_file():
        return path / _ONNX_FILE
    if (path / "saved_model.pb").exists():
        raise InputError(f"{path} is a SavedModel; pass its model directory, or an export with --format=onnx")
    raise InputError(f"{path} has neither {MODEL_FILE} nor {_ONNX_FILE}; pass a model directory or an ONNX export")


def _load_predictor(values: FlagValues, onnx_path: Path | None) -> BasePredictor:
    if onnx_path:
        if not values.english_only:
            raise InputError(f"{onnx_path} keeps the language check of its export; pass --noenglish_only to export")
        from sentiment_tf.inference.onnx_predictor import OnnxPredictor

        return OnnxPredictor(onnx_path)
    if not importlib.util.find_spec("tensorflow"):
        raise InputError("TensorFlow is not installed, so --model_dir must be the output of export --format=onnx")
    return startup.load_model(values).predictor


COMMAND = Command("[--model_dir=DIR] [--host=127.0.0.1] [--port=8000]", define_flags, run_command)
