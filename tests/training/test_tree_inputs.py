"""Unusual trees through training and prediction."""

import json

import numpy as np
import pytest

import sentiment_tf
from tests.helpers.cli import run_cli
from tests.helpers.training import CONVERGED_FLAGS, OTHER_NETWORK_FLAGS
from tests.helpers.treebank import parse_trees
from tests.helpers.trees import format_chain_tree


def test_vocabulary_keeps_no_break_space(tmp_path):
    tree = "(3 (2 4\u00a01\\/2) (3 stars))"
    assert parse_trees(tree)[0].tokens == ["4\u00a01/2", "stars"]
    for split in ("train", "dev"):
        (tmp_path / f"{split}.txt").write_text(tree, encoding="utf-8")
    run_cli("train", f"--data={tmp_path}", f"--model_dir={tmp_path}/m", "--model=naive_bayes")
    assert json.loads((tmp_path / "m" / "vocabulary.json").read_bytes()) == ["", "4\u00a01/2", "stars"]


def test_escaped_brackets_equal_raw_tokens(bundled_model):
    (parsed,) = bundled_model.explain(parse_trees("(1 (2 -LRB-) (1 (1 tedious) (2 -RRB-)))"))
    (raw,) = bundled_model.explain("(tedious)")
    for record in (parsed, raw):
        assert [p["token"] for p in record["sentences"][0]["phrases"] if p["token"]] == ["(", "tedious", ")"]


@pytest.mark.parametrize(
    "flags",
    [("--model=naive_bayes", "--nophrases"), *((*CONVERGED_FLAGS, *flags) for flags in OTHER_NETWORK_FLAGS)],
    ids=str,
)
def test_every_model_predicts_leaf_and_deep_tree(train_tiny_model, flags):
    leaf, long = sentiment_tf.load(train_tiny_model(*flags)).explain(parse_trees("(4 superb)", format_chain_tree(2000)))
    assert len(leaf["sentences"][0]["phrases"]) == 1
    assert len(long["sentences"][0]["phrases"]) == 3999
    for record in (leaf, long):
        assert sum(record["probabilities"].values()) == pytest.approx(1, abs=1e-4)


def test_training_accepts_leaf_and_deep_tree(tmp_path):
    for split in ("train", "dev"):
        (tmp_path / f"{split}.txt").write_text(f"(4 superb)\n{format_chain_tree(2000)}\n")
    flags = ["--model=tree_bigru", "--attention", "--embedding_size=8", "--epochs=2", "--batch_size=1"]
    run_cli("train", f"--data={tmp_path}", f"--model_dir={tmp_path}/m", *flags)
    with np.load(tmp_path / "m" / "weights.npz") as weights:
        assert np.isfinite(weights["head.kernel"]).all()
