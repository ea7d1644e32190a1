"""The `demo` command, which also fine-tunes the bundled model on the README's sample."""

import sentiment_tf
from tests.helpers.cli import run_cli
from tests.helpers.training import read_metrics


def test_demo_fine_tunes_exports_explains_and_summarizes(tmp_path, bundled_model, monkeypatch):
    load_model = sentiment_tf.load
    monkeypatch.setattr(sentiment_tf, "load", lambda *paths: load_model(*paths) if paths else bundled_model)
    output = run_cli("demo", f"--runs_dir={tmp_path}")
    metrics = read_metrics(tmp_path / "deliveries_model")
    assert metrics["best_dev_macro_f1"] >= metrics["history"][0]["dev/macro_f1"] + 0.05
    assert f"macro-F1: {metrics['best_dev_macro_f1']:.1%}" in output
    [prediction] = sentiment_tf.load(tmp_path / "deliveries_model").aspects("The food was bland.")
    assert [aspect["label"] for aspect in prediction["aspects"]] == ["negative"]  # The aspect head survives.
    assert (tmp_path / "export" / "saved_model.pb").exists()
    assert "bland" in (tmp_path / "explained.html").read_text()
    assert "<svg" in (tmp_path / "summary.html").read_text()
