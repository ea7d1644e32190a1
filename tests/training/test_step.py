"""The traced training step."""

import numpy as np
import pytest
import tensorflow as tf

from sentiment_tf.training.step import StepMetrics, StepRunner
from tests.helpers.gpu import assert_gpu_kernels_exist, list_step_nodes
from tests.helpers.models import build_network, build_task
from tests.helpers.random_networks import BRACKETS, build_random_network
from tests.helpers.treebank import parse_trees

TREES = parse_trees("(1 a)", "(2 (1 a) (3 (2 a) (2 b)))", "(0 (1 b) (3 a))")
ADAM_SETTINGS = {"optimizer": "adam", "schedule": "linear", "clip_norm": 1.0, "word_dropout": 0.1}


@pytest.mark.parametrize(
    ("model_settings", "training_settings"),
    [
        ({"model": "rnn", "survival_prob": 0.5}, {}),
        ({"model": "recursive", "survival_prob": 0.5}, {}),
        ({"model": "tree_bigru", "attention": True, "context_size": 2, "pooler": "attention"}, {}),
        ({"model": "parser"}, ADAM_SETTINGS),
    ],
    ids=str,
)
def test_step_is_traced_once_and_runs_on_gpu_kernels(model_settings, training_settings):
    network = build_network(["", "a", "b"], embedding_size=4, hidden_size=4, **model_settings)
    step_runner = StepRunner(build_task(network, TREES, batch_size=2, **training_settings))
    first_epoch = StepMetrics(*step_runner.run_steps(0, 2))
    assert first_epoch.prediction_count == (1 if model_settings["model"] == "parser" else len(TREES))
    assert np.isfinite(step_runner.run_steps(2, 1)).all()
    assert step_runner.traced_steps.experimental_get_tracing_count() == 1
    sort_devices = {node.device for node in list_step_nodes(step_runner) if node.op == "TopKV2"}
    assert sort_devices == {"/device:CPU:0"}
    assert_gpu_kernels_exist(step_runner)


def test_shards_share_transposed_kernels(monkeypatch):
    monkeypatch.setattr("sentiment_tf.training.step.get_cpu_count", lambda: 2)
    network = build_network(["", "a", "b"], embedding_size=4, hidden_size=4)
    graph = StepRunner(build_task(network, TREES, batch_size=8)).traced_steps.get_concrete_function().graph
    functions = [[node.op for node in function.node_def] for function in graph.as_graph_def().library.function]
    [step_ops] = [op_types for op_types in functions if "Transpose" in op_types]
    assert "ResourceApplyAdagradV2" in step_ops


def test_bfloat16_step_approximates_float32_step():
    metrics = {}
    for bfloat16, expected_dtype in ((False, tf.float32), (True, tf.bfloat16)):
        network, _ = build_random_network(bfloat16=bfloat16)
        step_runner = StepRunner(build_task(network, parse_trees(*BRACKETS), batch_size=3))
        metrics[bfloat16] = StepMetrics(*step_runner.run_steps(0, 2))
        dtypes = {node.attr["T"].type for node in list_step_nodes(step_runner) if node.op == "MatMul"}
        assert dtypes == {expected_dtype.as_datatype_enum}
    assert metrics[True].loss == pytest.approx(metrics[False].loss, rel=0.01)
    assert metrics[True].gradient_norm == pytest.approx(metrics[False].gradient_norm, rel=0.02)
