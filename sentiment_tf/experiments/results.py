"""Finished runs, grouped by configuration, and their evaluation."""

from collections.abc import Container
from pathlib import Path
from typing import Any, NamedTuple

from sentiment_tf.config.schema import RunConfig
from sentiment_tf.data.datasets import find_split_files, read_dataset
from sentiment_tf.errors import InputError
from sentiment_tf.evaluation.evaluator import evaluate_model, evaluate_parser
from sentiment_tf.experiments import papers
from sentiment_tf.inference.predictor import Predictor
from sentiment_tf.logs import log
from sentiment_tf.model_format import metadata
from sentiment_tf.paths import BUILT_IN_NAMES
from sentiment_tf.training.run_directory import is_finished

_SCORES_FILE = "scores.json"
_PAPER_EMBEDDING_SIZE = 300
# A run matches a paper's row with any copy of the inputs and any seed. Training on trees reads no raw text.
_ROW_INDEPENDENT_SETTINGS = ("vectors", "seed", "parser", "encoding", "mend_text", "whole_texts", "text_rules")

type RunGroups = dict[str, list[RunResult]]


class RunResult(NamedTuple):
    model_directory: Path
    config: RunConfig
    metrics: dict[str, Any]  # The contents of `metrics.json`.
    cell: str

    @property
    def epoch_seconds(self) -> float:
        return float(self.metrics["seconds"] * self.metrics["steps_per_epoch"] / max(self.metrics["step"], 1))

    def load_predictor(self) -> Predictor:
        return Predictor.from_directory(self.model_directory, self.cell)

    def evaluate_split(self, split: str) -> dict[str, Any]:
        """Return the root metrics on `split` of the run's data, or {} if it has no such file. Cached in the run."""
        cache_path = self.model_directory / _SCORES_FILE
        scores = metadata.read_json(cache_path) if cache_path.exists() else {}
        if scores.get(split, {}).get("best_step") != self.metrics["best_step"]:
            data_path = self.config.data[0]
            if not data_path or split not in (split_files := find_split_files(data_path)):
                return {}
            log(f"Evaluating {self.model_directory} on {split}")
            dataset = read_dataset(split_files[split], self.config.data_config)
            if self.config.model_config.model_type.is_parser:
                evaluation = evaluate_parser(self.model_directory, dataset)
            else:
                evaluation = evaluate_model(
                    self.load_predictor(), dataset, self.config.data_config, include_phrases=False
                )
            scores[split] = {"best_step": self.metrics["best_step"], **evaluation.metrics}
            metadata.write_json(cache_path, scores)
        return dict(scores[split])


def group_finished_runs(runs_directory: Path, cell: str = "") -> RunGroups:
    """Group the runs that differ only in seed, under the name of their paper's row or else of their directory."""
    runs_by_config: dict[RunConfig, list[RunResult]] = {}
    for model_directory in sorted(path.parent for path in runs_directory.rglob(metadata.MODEL_FILE)):
        is_inside_model = (model_directory.parent / metadata.MODEL_FILE).exists()
        if is_inside_model and model_directory.name == metadata.PARSER_DIRECTORY:
            continue
        if not (is_finished(model_directory) and (stored_run := metadata.read_run_metadata(model_directory))):
            log(f"Skipped {model_directory}, which holds no finished run")
            continue
        config, checksum = stored_run
        data = [path or f"table {checksum}" for path in config.data]  # An in-memory table has no path.
        run = RunResult(model_directory, config, metadata.read_json(model_directory / metadata.METRICS_FILE), cell)
        runs_by_config.setdefault(RunConfig.from_dict(data, config.to_dict() | {"seed": 0}), []).append(run)
    if not runs_by_config:
        raise InputError(f"{runs_directory} holds no finished run")
    groups: RunGroups = {}
    for config, runs in runs_by_config.items():
        row_names = (name for name, row in papers.ROWS.items() if name not in groups and _matches_row(config, row))
        groups[next(row_names, None) or _choose_group_name(runs[0].model_directory, runs_directory, groups)] = runs
    if groups.keys().isdisjoint(papers.ROWS):
        log("No run has the data, vectors and settings of a paper's row, so the report has no published results")
    return groups


def _choose_group_name(model_directory: Path, runs_directory: Path, used_names: Container[str]) -> str:
    """Return the relative path of the group's directory, changed if it is in `used_names` or names a paper's row."""
    group_directory = model_directory.parent if model_directory.name.startswith("seed=") else model_directory
    name = group_directory.name
    if runs_directory in group_directory.parents:
        name = group_directory.relative_to(runs_directory).as_posix()
    if name in used_names or (name in papers.ROWS and group_directory != model_directory):
        return f"{name}/{model_directory.name}"
    return f"{name}, with other settings" if name in papers.ROWS else name


def _is_treebank(data: tuple[str, ...]) -> bool:
    """Return whether `data` is `sst`, or one directory whose `train.txt` holds bracketed trees."""
    if data == (BUILT_IN_NAMES["data"],):
        return True
    train_path = Path(data[0], "train.txt")
    if len(data) > 1 or not train_path.is_file():
        return False
    with train_path.open("rb") as file:
        return file.read(1) == b"("


def _matches_row(config: RunConfig, row: papers.Row) -> bool:
    actual = config.to_dict()
    expected = RunConfig.from_dict((), row.read_settings()).to_dict()
    # A preset leaves the sizes at 0, and a stored run has the resolved ones: for naive Bayes, the class count.
    is_count_based = config.model_config.model_type.is_count_based
    expected["embedding_size"] = actual["embedding_size"] if is_count_based else _PAPER_EMBEDDING_SIZE
    expected["hidden_size"] = expected["hidden_size"] or expected["embedding_size"]
    return (
        bool(actual["vectors"]) == bool(expected["vectors"])
        and _is_treebank(config.data)
        and all(actual[name] == expected[name] for name in actual if name not in _ROW_INDEPENDENT_SETTINGS)
    )
