"""Fine-tuning a pretrained encoder, with a tiny random one."""

import shutil
import string

import numpy as np
import pytest
import tensorflow as tf

import sentiment_tf
from sentiment_tf.models.serialization import load_network
from sentiment_tf.training.step import StepRunner
from tests.helpers.cli import get_cli_error, run_cli
from tests.helpers.gpu import assert_gpu_kernels_exist
from tests.helpers.models import build_task, stack_probabilities
from tests.helpers.training import read_metrics
from tests.helpers.treebank import parse_trees

keras_hub = pytest.importorskip("keras_hub")


def write_encoder(directory, layer_count):
    subwords = ["<s>", "<pad>", "</s>", "<mask>", "Ġ", "Ġs", *string.ascii_letters, *string.punctuation]
    vocabulary = {subword: index for index, subword in enumerate(subwords)}
    keras_hub.tokenizers.RobertaTokenizer(vocabulary, ["Ġ s"]).save_to_preset(directory)
    backbone = keras_hub.models.RobertaBackbone(len(subwords), layer_count, 2, 16, 32, max_sequence_length=40)
    backbone.save_to_preset(directory)
    return directory


def get_sentence_probabilities(model):
    """Return the probabilities of one sentence alone, and after another sentence."""
    predictions = model.predict(["Dull.", "Fine. Dull."])
    return stack_probabilities([prediction["sentences"][-1] for prediction in predictions])


def test_transformer_trains_predicts_and_exports_without_its_source(treebank, tmp_path):
    source_directory = write_encoder(tmp_path / "encoder", layer_count=1)
    flags = [f"--encoder={source_directory}", "--learning_rate=1e-3", "--calibrate"]
    run_cli("train", f"--data={treebank}", f"--model_dir={tmp_path}/model", *flags)
    shutil.rmtree(source_directory)
    model_directory = (tmp_path / "model").rename(tmp_path / "moved")
    history = read_metrics(model_directory)["history"]
    assert history[-1]["train/loss"] < 0.9 * history[0]["train/loss"]
    model = sentiment_tf.load(model_directory)
    assert model.evaluate(treebank, "dev")["root_accuracy"] == history[-1]["dev/best_accuracy"]

    texts = ["The plot is dull.", "longer than the encoder's window " * 4, "é"]
    explanations = model.explain(texts)
    expected = stack_probabilities(explanations)
    assert len(explanations[0]["sentences"][0]["phrases"]) == 9
    np.testing.assert_allclose(stack_probabilities(model.predict(texts[:1])), expected[:1], atol=1e-5)
    assert model.predict([""])[0]["label"] is None
    without_context, in_context = get_sentence_probabilities(model)
    assert np.abs(without_context - in_context).max() > 1e-4
    model.export(tmp_path / "export")
    saved_model = tf.saved_model.load(tmp_path / "export")
    outputs = saved_model.signatures["serving_default"](text=tf.constant(texts))
    np.testing.assert_allclose(outputs["probabilities"], expected, atol=1e-5)
    with pytest.raises(sentiment_tf.InputError, match="ONNX"):
        model.export(tmp_path / "onnx", "onnx")
    if tf.test.is_built_with_cuda():
        assert_gpu_kernels_exist(StepRunner(build_task(load_network(model_directory), parse_trees("(1 (1 a) (1 b))"))))


def test_frozen_layers_bfloat16_and_separate_sentences_take_effect(treebank, tmp_path):
    encoder_directory = write_encoder(tmp_path, layer_count=2)
    settings = {"frozen_layers": 1, "bfloat16": True, "whole_texts": False, "learning_rate": 1e-3, "epochs": 1}
    model = sentiment_tf.train(treebank, encoder=encoder_directory, **settings)
    backbone = model.predictor.network.encoder.backbone
    source_backbone = keras_hub.models.Backbone.from_preset(str(encoder_directory))
    changed_ids = {
        id(weight)
        for weight, source_weight in zip(backbone.weights, source_backbone.weights, strict=True)
        if not np.array_equal(weight.numpy(), source_weight.numpy())
    }
    assert changed_ids
    assert changed_ids <= set(map(id, backbone.transformer_layers[1].weights))
    assert (backbone.transformer_layers[1].compute_dtype, backbone.weights[0].dtype) == ("bfloat16", "float32")
    without_context, in_context = get_sentence_probabilities(model)
    np.testing.assert_allclose(without_context, in_context, atol=1e-6)


def test_directory_without_encoder_is_rejected(treebank, tmp_path):
    (tmp_path / "empty").mkdir()
    message = get_cli_error("train", f"--data={treebank}", f"--model_dir={tmp_path}/m", f"--encoder={tmp_path}/empty")
    assert str(tmp_path / "empty") in message
