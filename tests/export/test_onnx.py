"""The ONNX export, compared with the API."""

import json
import re
import shutil
import subprocess
import sys

import keras
import numpy as np
import onnx
import onnxruntime
import pytest
import tensorflow as tf
from onnxruntime.quantization import quantize_dynamic

import sentiment_tf
from sentiment_tf import limits
from sentiment_tf.config.schema import ModelConfig
from sentiment_tf.data.label_scale import LabelScale
from sentiment_tf.export.onnx.model import set_default_outputs
from sentiment_tf.layers import TreeCell
from sentiment_tf.model_format.assets import serialize_vocabulary
from sentiment_tf.models.serialization import read_parser
from sentiment_tf.models.spec import ModelSpec
from sentiment_tf.models.weights import assign_weights
from sentiment_tf.serving.model import SentimentModel
from sentiment_tf.text.language import FOREIGN_TEXT_MESSAGE
from tests.helpers.cli import parse_json_lines
from tests.helpers.files import REPOSITORY_ROOT
from tests.helpers.models import stack_probabilities

NODE_EXAMPLE_DIRECTORY = REPOSITORY_ROOT / "examples" / "node"
WORDS = "the plot cast was dull superb good well acted and but not . , ! café"
TEXTS = [
    "🎬 The plot was dull, but the cast was superb. I met Joy and the cast!\n\nNot good.",
    "the cast was goooood and amazng #neveragain #NeverAgain @bob 42",
    "<p>The cafÃ© is &quot;well-acted&quot;</p> the CAFÉ was good 👍🏽",
    "not\0good and \x01dull\0",
    "good",
    "The plot was good. " * 760,  # More than one chunk.
]
REJECTED_TEXTS = {
    "": "",
    " \n\0": "",
    "x" * (limits.MAX_TEXT_CHARACTERS + 1): limits.TEXT_TOO_LONG_MESSAGE,
    "这个电影很好看，我非常喜欢": FOREIGN_TEXT_MESSAGE,
}


def build_random_model(cell_factory=None, **settings):
    keras.utils.set_random_seed(1)
    parser, parser_arrays = read_parser(REPOSITORY_ROOT / "tests" / "fixtures" / "format_2" / "model" / "parser")
    assets = serialize_vocabulary(["", *WORDS.split()])
    model_config = ModelConfig(embedding_size=8, hidden_size=8, mend_text=False, **settings)
    scale = LabelScale.from_names(("bad", "fair", "good"))
    model = SentimentModel(ModelSpec(model_config, scale, assets, True, 0.8, cell_factory, parser))
    rng = np.random.default_rng(0)
    for weight in model.weights:
        deviation = 5 if weight.dtype == "int8" else weight.shape[0] ** -0.5  # Larger weights amplify rounding errors.
        weight.assign(rng.normal(0, deviation, weight.shape).astype(weight.dtype))
    assign_weights(model.parser, parser_arrays, "")
    return model


def create_session(path):
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(path, options)


def run_session(session, texts, *switches):
    inputs = {"text": np.array(texts, object), **{name: np.array(True) for name in switches}}
    return dict(zip((output.name for output in session.get_outputs()), session.run(None, inputs), strict=True))


def assert_spans_match(outputs, prefix, spans_by_text):
    expected = [{"text_index": index, **span} for index, spans in enumerate(spans_by_text) for span in spans]
    for key in ("text_index", "start", "end", *["label"] * (prefix != "sentence")):
        assert outputs[f"{prefix}_{key}"].tolist() == [span[key] for span in expected]
    np.testing.assert_allclose(outputs[f"{prefix}_probabilities"], stack_probabilities(expected), atol=1e-4)


def list_phrases(predictions):
    return [[phrase for sentence in row["sentences"] for phrase in sentence["phrases"]] for row in predictions]


@pytest.fixture(scope="module")
def session(bundled_onnx_directory):
    return create_session(bundled_onnx_directory / "model.onnx")


def test_outputs_match_api(bundled_model, session):
    expected = bundled_model.explain(TEXTS)
    outputs = run_session(session, [*TEXTS, *REJECTED_TEXTS], "phrases", "aspects")
    np.testing.assert_allclose(outputs["probabilities"][: len(TEXTS)], stack_probabilities(expected), atol=1e-4)
    np.testing.assert_allclose(outputs["score"], [row["score"] for row in expected] + [0] * 4, atol=1e-4)
    assert outputs["label"].tolist() == [row["label"] for row in expected] + [""] * 4
    assert outputs["error"].tolist() == [""] * len(TEXTS) + list(REJECTED_TEXTS.values())
    assert_spans_match(outputs, "sentence", [row["sentences"] for row in expected])
    assert_spans_match(outputs, "phrase", list_phrases(expected))
    assert_spans_match(outputs, "aspect", [row["aspects"] for row in expected])
    evidence = [aspect["evidence"] for row in expected for aspect in row["aspects"]]
    assert len(evidence) > 3
    for key in ("start", "end"):
        assert outputs[f"aspect_evidence_{key}"].tolist() == [phrase[key] for phrase in evidence]


def test_metadata_holds_classes_and_scale(bundled_model, session):
    metadata = session.get_modelmeta().custom_metadata_map
    assert json.loads(metadata["classes"]) == list(bundled_model.classes)
    assert LabelScale.from_json(json.loads(metadata["scale"])) == bundled_model.scale


@pytest.mark.parametrize("switches", [(), ("phrases",), ("aspects",)], ids=str)
def test_optional_outputs_are_empty_unless_requested(session, switches):
    all_outputs = run_session(session, TEXTS[:3], "phrases", "aspects")
    assert [value.name for value in session.get_inputs()] == ["text"]
    for name, rows in run_session(session, TEXTS[:3], *switches).items():
        is_empty = name.startswith(("phrase_", "aspect_")) and f"{name.partition('_')[0]}s" not in switches
        np.testing.assert_array_equal(rows, all_outputs[name][:0] if is_empty else all_outputs[name])
    for texts in ([], [""], ["good"]):
        assert run_session(session, texts, *switches)["probabilities"].shape == (len(texts), 5)


def test_invalid_utf8_gets_error(session):
    # onnxruntime reads each element of a bytes array up to a NUL, so the elements must be wider than the texts.
    texts = np.array([b"caf\xe9", b"\xed\xa0\x80", b"\xe0\x80\x80", b"the plot was good"], "S32")
    [errors] = session.run(["error"], {"text": texts})
    assert errors.tolist() == [limits.INVALID_UTF8_MESSAGE] * 3 + [""]


def test_quantize_dynamic_keeps_scores(bundled_onnx_directory, session, tmp_path):
    path = tmp_path / "model.onnx"
    quantize_dynamic(bundled_onnx_directory / "model.onnx", path, extra_options={"EnableSubgraph": True})
    assert b"MatMulInteger" in path.read_bytes()
    actual = run_session(create_session(path), TEXTS[:5], "aspects")["score"]
    np.testing.assert_allclose(actual, run_session(session, TEXTS[:5])["score"], atol=0.2)


def test_documented_python_example_runs_with_onnxruntime_alone(bundled_onnx_directory, session, tmp_path):
    shutil.copytree(bundled_onnx_directory, tmp_path / "serving" / "onnx")
    section = (REPOSITORY_ROOT / "docs" / "export.md").read_text().partition("## ONNX")[2].partition("## SavedModel")[0]
    program = "import sys; sys.modules.update(tensorflow=None, sentiment_tf=None, onnx=None)\n"
    program += "".join(re.findall(r"```python\n(.*?)```", section, re.S))
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, cwd=tmp_path)
    outputs = run_session(session, ["Not a bad journey at all.", "The soup was cold."])
    assert result.stderr == ""
    assert result.stdout.splitlines()[:2] == [
        f"{outputs['label']} {outputs['score']}",
        "[('plot', 'negative'), ('cast', 'positive')]",
    ]


@pytest.mark.skipif(not (NODE_EXAMPLE_DIRECTORY / "node_modules").is_dir(), reason="needs `npm ci` in examples/node")
def test_node_example_matches_api(bundled_model, bundled_onnx_directory, tmp_path):
    model = onnx.load(bundled_onnx_directory / "model.onnx")
    set_default_outputs(model, ["aspects"])
    onnx.save(model, tmp_path / "model.onnx")
    command = ["node", NODE_EXAMPLE_DIRECTORY / "predict.js", tmp_path / "model.onnx", *TEXTS[:3]]
    actual = parse_json_lines(subprocess.run(command, capture_output=True, text=True, check=True).stdout)
    assert actual == [
        {
            "text": row["text"],
            "label": row["label"],
            "score": pytest.approx(row["score"], abs=1e-4),
            "error": "",
            "aspects": [{"text": aspect["text"], "label": aspect["label"]} for aspect in row["aspects"]],
        }
        for row in bundled_model.aspects(TEXTS[:3])
    ]


def test_sequence_model_matches_api(tmp_path):
    model = build_random_model(model="gru")
    model.export(tmp_path, format="onnx", default_outputs=["phrases"])
    session = create_session(tmp_path / "model.onnx")
    expected = model.explain(TEXTS)
    [probabilities] = session.run(["probabilities"], {"text": TEXTS, "phrases": np.array(False)})
    np.testing.assert_allclose(probabilities, stack_probabilities(expected), atol=1e-4)
    assert_spans_match(run_session(session, TEXTS), "phrase", list_phrases(expected))


class BesselCell(TreeCell):
    def leaf(self, vectors):
        return tf.math.bessel_i0e(vectors)

    def branch(self, children):
        return children[:, : self.units]


def test_unconvertible_cell_error_names_op(tmp_path):
    model = build_random_model(lambda: BesselCell(8), model="tree_gru")
    with pytest.raises(sentiment_tf.InputError, match="BesselI0e") as error:
        model.export(tmp_path / "new", format="onnx")
    assert error.value.settings == ("format",)
    assert not list(tmp_path.iterdir())
