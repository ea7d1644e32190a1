"""The runs that `sweep` and `reproduce` plan and execute."""

import pytest

from sentiment_tf.cli import reproduce
from sentiment_tf.errors import InputError
from sentiment_tf.experiments import papers, sweep
from sentiment_tf.training.configuration import resolve_config
from sentiment_tf.training.run_directory import is_finished
from tests.helpers.cli import invoke_cli, run_cli
from tests.helpers.files import snapshot_directory


@pytest.fixture
def vectors_path(tmp_path):
    (tmp_path / "vectors.txt").write_text("fine 1 2\n")
    return tmp_path / "vectors.txt"


def test_sweep_continues_after_failed_run_and_skips_finished_run(treebank, tmp_path):
    failing_directory = tmp_path / "task=fine" / "seed=4"
    failing_directory.mkdir(parents=True)
    (failing_directory / "notes.txt").touch()
    arguments = ["sweep", f"--data={treebank}", f"--runs_dir={tmp_path}", "--model=naive_bayes", "--seeds=4"]
    status, _, stderr = invoke_cli(*arguments, "--grid=task=fine,binary", "--jobs=1")
    model_directory = tmp_path / "task=binary" / "seed=4"
    assert (status, is_finished(model_directory)) == (1, True)
    assert f"{failing_directory} failed" in stderr
    snapshot = snapshot_directory(model_directory)
    run_cli(*arguments, "--grid=task=binary")
    assert snapshot_directory(model_directory) == snapshot


def test_sweep_resolves_configs_like_train_and_loads_vectors_once(treebank, vectors_path, tmp_path, monkeypatch):
    loaded_paths = []
    configs = []

    def record_run(run, cores):
        configs.append(run.config)
        raise InputError("not trained")

    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(sweep, "load_vectors", loaded_paths.append)
    monkeypatch.setattr(sweep, "_train_in_subprocess", record_run)
    flags = ["--vectors=~/vectors.txt", "--grid=init_from=bundled", "--seeds=1,2", "--runs_dir=~/runs", "--jobs=1"]
    assert invoke_cli("sweep", f"--data={treebank}", *flags)[0] == 1
    assert loaded_paths == [str(vectors_path)]
    expected = resolve_config({"data": str(treebank), "vectors": vectors_path, "init_from": "bundled"})
    assert configs == [expected.replace_values(seed=seed, min_dev_size=0) for seed in (1, 2)]


def test_reproduce_plans_every_row_on_local_files(treebank, vectors_path, monkeypatch):
    plans = []
    monkeypatch.setattr(reproduce, "run_jobs", lambda runs, job_count: plans.append([run.config for run in runs]))
    monkeypatch.setattr(reproduce, "print_report", lambda *_: None)
    for flags in ([], ["--quick"]):
        run_cli("reproduce", f"--data={treebank}", f"--vectors={vectors_path}", *flags)
    full_plan, quick_plan = plans
    assert len(set(full_plan)) == len(full_plan) == 3 * len(papers.ROWS) + len(papers.SURVIVAL_SWEEP)
    assert len(quick_plan) == len(papers.ROWS)
    assert {config.data for config in full_plan} == {(str(treebank),)}
    assert {config.training_config.vectors for config in full_plan} == {"", str(vectors_path)}
