"""The report's grouping of runs, its statistics and its figures."""

import json
import shutil

from sentiment_tf.config.schema import RunConfig
from sentiment_tf.experiments import papers, results
from sentiment_tf.model_format import metadata
from tests.helpers.cli import invoke_cli, run_cli
from tests.helpers.training import read_metrics, run_evaluate


def copy_as_paper_row(source_directory, model_directory, row_name, seed=1):
    """Copy a tiny run, and give its metadata the recipe of a paper's row. The weights are then not loadable."""
    shutil.copytree(source_directory, model_directory)
    stored_run = metadata.read_run_metadata(model_directory)
    settings = papers.ROWS[row_name].read_settings() | {"seed": seed, "embedding_size": 300}
    config = RunConfig.from_dict(stored_run.settings.data, {"hidden_size": 300} | settings)
    model_metadata = metadata.read_model_metadata(model_directory)
    metadata.write_model_metadata(model_directory, model_metadata._replace(model_config=config.model_config))
    metadata.write_run_metadata(model_directory, stored_run._replace(settings=config))


def write_cached_scores(model_directory, binary_accuracy):
    scores = {"best_step": read_metrics(model_directory)["best_step"], "binary_accuracy": binary_accuracy}
    (model_directory / "scores.json").write_text(json.dumps({"train": scores, "test": scores}))


def get_table_row(report, first_cell):
    return next(line for line in report.splitlines() if line.startswith(f"| {first_cell} |")).strip("| ").split(" | ")


def test_report_compares_seeds_with_published_results(train_tiny_model, tmp_path, monkeypatch):
    for row_name, accuracies in {"recursive": (0.80, 0.82), "recursive_sd": (0.90, 0.91)}.items():
        for seed, accuracy in enumerate(accuracies, 1):
            model_directory = tmp_path / f"{row_name} renamed" / f"seed={seed}"
            copy_as_paper_row(train_tiny_model(), model_directory, row_name, seed)
            write_cached_scores(model_directory, accuracy)
    predictor = results.Predictor.from_directory(train_tiny_model())
    monkeypatch.setattr(results.RunResult, "load_predictor", lambda run: predictor)
    report = run_cli("report", f"--runs_dir={tmp_path}")
    assert get_table_row(report, "Recursive")[4:7] == ["81.0 ± 1.4 (80.0, 82.0)", "76.6", "2"]
    assert get_table_row(report, "Stochastic depth")[1:] == ["Recursive", "binary", "+9.5", "1.4", "helps"]
    scores = [f"{prediction['score']:+.2f}" for prediction in predictor.predict(list(papers.EXAMPLE_SENTENCES))]
    assert f"| Recursive | {' | '.join(scores)} |" in report
    assert len(list((tmp_path / "report").glob("*.png"))) == 3


def test_report_evaluates_other_runs_and_skips_unfinished_ones(train_tiny_model, treebank, tmp_path):
    shutil.copytree(train_tiny_model(), tmp_path / "tree_gru")
    (shutil.copytree(train_tiny_model(), tmp_path / "unfinished") / "metrics.json").unlink()
    _, report, stderr = invoke_cli("report", f"--runs_dir={tmp_path}")
    expected_accuracy = run_evaluate(train_tiny_model(), treebank)["root_accuracy"]
    assert get_table_row(report, "tree_gru, with other settings")[2] == f"{100 * expected_accuracy:.1f}"
    assert "| TreeGRU |" not in report
    assert str(tmp_path / "unfinished") in stderr
