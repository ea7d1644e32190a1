"""A Markdown report of finished runs, with the papers' published results where a run matches one of their rows."""

import re
import statistics
from collections.abc import Iterator, Sequence
from pathlib import Path

from sentiment_tf.errors import InputError, Setting
from sentiment_tf.experiments import papers
from sentiment_tf.experiments.figures import write_figures
from sentiment_tf.experiments.results import RunGroups, RunResult, group_finished_runs
from sentiment_tf.io.files import write_text
from sentiment_tf.model_format.assets import VOCABULARY_FILE
from sentiment_tf.model_format.metadata import read_json, read_model_metadata

_EXAMPLE_ROW_NAMES = ("naive_bayes", "recursive", "recursive_sd", "tree_gru", "tree_bigru_attention")
_REPORT_PREFIX = b"# Report\n\nRoot"

type TableRow = list[tuple[str, object]]  # Column headings with their cells. A heading may repeat.


def write_report(runs_directory: Path, output_directory: Path, split: str, cell: str = "") -> Path:
    """Write `README.md` and its figures into `output_directory`, and return the path of `README.md`."""
    report_path = output_directory / "README.md"
    if report_path.exists() and not report_path.read_bytes().startswith(_REPORT_PREFIX):
        raise InputError(t"{report_path} is not a report; pass another {Setting('report_dir')}")
    groups = group_finished_runs(runs_directory, cell)
    output_directory.mkdir(parents=True, exist_ok=True)
    blocks = [
        "# Report",
        f"Root accuracy on {split}, in percent: the mean ± the standard deviation over seeds, then each seed's figure. "
        "A five-class model's binary figure is read from its five probabilities. Minutes leave out start-up.",
        *_format_lochmiller_section(groups, split),
        *_format_kokkinos_section(groups, split),
        *_format_ablation_section(groups, split),
        *_format_example_section(groups),
        *_format_other_runs_section(groups, split),
        *(f"![{title}]({file_name})" for file_name, title in write_figures(groups, output_directory).items()),
    ]
    write_text(report_path, "\n\n".join(blocks) + "\n")
    return report_path


def _format_lochmiller_section(groups: RunGroups, split: str) -> Iterator[str]:
    table_rows: list[TableRow] = [
        [
            ("Model", row.title),
            ("Train", _format_statistics(_get_accuracies(runs, "train", "binary"), lists_seeds=False)),
            ("Published", row.published.train),
            ("Best dev", _format_dev_scores(runs)),
            (split.title(), _format_statistics(_get_accuracies(runs, split, "binary"))),
            ("Published", row.published.binary),
            *_get_cost_cells(runs),
        ]
        for name, row in papers.LOCHMILLER_ROWS.items()
        if (runs := groups.get(name))
    ]
    if table_rows:
        yield "## Lochmiller, binary task"
        yield _format_table(table_rows)


def _format_kokkinos_section(groups: RunGroups, split: str) -> Iterator[str]:
    table_rows: list[TableRow] = [
        [
            ("Model", row.title),
            ("Binary", _format_statistics(_get_accuracies(runs, split, "binary"))),
            ("Published", row.published.binary),
            ("Fine", _format_statistics(_get_accuracies(runs, split, "fine"))),
            ("Published", row.published.fine),
            ("Best dev", _format_dev_scores(runs)),
            ("Parameters", _count_comparable_parameters(runs[0])),
            ("Published", row.published.parameters),
            *_get_cost_cells(runs),
        ]
        for name, row in papers.KOKKINOS_ROWS.items()
        if (runs := groups.get(name))
    ]
    if table_rows:
        yield "## Kokkinos and Potamianos"
        yield "Rows follow the paper's recipe unless they say tuned."
        yield _format_table(table_rows)


def _format_ablation_section(groups: RunGroups, split: str) -> Iterator[str]:
    table_rows: list[TableRow] = []
    for component, variant_name, baseline_name in papers.ABLATIONS:
        for task in ("binary", "fine"):
            variant_scores = _get_accuracies(groups.get(variant_name, []), split, task)
            baseline_scores = _get_accuracies(groups.get(baseline_name, []), split, task)
            if min(len(variant_scores), len(baseline_scores)) < 2:
                continue
            gain = statistics.mean(variant_scores) - statistics.mean(baseline_scores)
            deviation = max(statistics.stdev(variant_scores), statistics.stdev(baseline_scores))
            table_rows.append(
                [
                    ("Addition", component),
                    ("Model", papers.ROWS[baseline_name].title),
                    ("Task", task),
                    ("Difference", f"{gain:+.1f}"),
                    ("Larger deviation", deviation),
                    ("Verdict", "within the spread" if abs(gain) <= deviation else "helps" if gain > 0 else "hurts"),
                ]
            )
    if table_rows:
        yield "## What helps"
        yield "A difference counts only if it is larger than both rows' standard deviations."
        yield _format_table(table_rows)


def _format_example_section(groups: RunGroups) -> Iterator[str]:
    headings = [f"{text} ({polarity})" for text, polarity in papers.EXAMPLE_SENTENCES.items()]
    table_rows: list[TableRow] = []
    for name in filter(groups.get, _EXAMPLE_ROW_NAMES):
        predictions = groups[name][0].load_predictor().predict(list(papers.EXAMPLE_SENTENCES))
        scores = [f"{prediction['score']:+.2f}" for prediction in predictions]
        table_rows.append([("Model", papers.ROWS[name].title), *zip(headings, scores, strict=True)])
    if table_rows:
        yield "## Lochmiller's sentences"
        yield "Scores from -1 to 1, from the raw text, with each model's first seed."
        yield _format_table(table_rows)


def _format_other_runs_section(groups: RunGroups, split: str) -> Iterator[str]:
    table_rows: list[TableRow] = [
        [
            ("Run", name),
            ("Best dev", _format_dev_scores(runs)),
            (split.title(), _format_statistics(_get_accuracies(runs, split))),
            ("Seconds an epoch", statistics.mean(run.epoch_seconds for run in runs)),
            *_get_cost_cells(runs),
        ]
        for name, runs in groups.items()
        if name not in papers.ROWS
    ]
    if table_rows:
        yield "## Other runs" if len(table_rows) < len(groups) else "## Runs"
        yield _format_table(table_rows)


def _get_accuracies(runs: Sequence[RunResult], split: str, task: str | None = None) -> list[float]:
    """Return each run's percentage on `split` for `task`: "binary", "fine", or None for the run's own task."""
    if not runs or (task == "fine" and len(read_model_metadata(runs[0].model_directory).scale) == 2):
        return []
    key = "bracket_f1" if runs[0].config.model_config.model_type.is_parser else "root_accuracy"
    if task == "binary":
        key = "binary_accuracy"
    return [100 * score for run in runs if (score := run.evaluate_split(split).get(key)) is not None]


def _get_cost_cells(runs: Sequence[RunResult]) -> TableRow:
    return [("Seeds", len(runs)), ("Minutes", statistics.mean(run.metrics["seconds"] for run in runs) / 60)]


def _count_comparable_parameters(run: RunResult) -> int | None:
    """Return the parameter count at the paper's vocabulary size. Our vocabulary adds words outside the treebank."""
    model_config = run.config.model_config
    if model_config.model_type.is_count_based:
        return None
    extra_row_count = len(read_json(run.model_directory / VOCABULARY_FILE)) - papers.VOCABULARY_SIZE
    return int(run.metrics["parameters"] - extra_row_count * model_config.embedding_size)


def _format_dev_scores(runs: Sequence[RunResult]) -> str:
    return _format_statistics([100 * score for run in runs if (score := run.metrics["best_dev_score"]) is not None])


def _format_statistics(values: Sequence[float], lists_seeds: bool = True) -> str:
    """Return "mean ± deviation (each value)", or only the value if there is one."""
    listed_values = ", ".join(f"{value:.1f}" for value in values)
    if len(values) < 2:
        return listed_values
    summary = f"{statistics.mean(values):.1f} ± {statistics.stdev(values):.1f}"
    return f"{summary} ({listed_values})" if lists_seeds else summary


def _format_table(table_rows: Sequence[TableRow]) -> str:
    headings = [heading for heading, _ in table_rows[0]]
    lines: list[Sequence[object]] = [
        headings,
        ["---"] * len(headings),
        *([cell for _, cell in row] for row in table_rows),
    ]
    return "\n".join(f"| {' | '.join(map(_format_cell, line))} |" for line in lines)


def _format_cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.1f}"
    if isinstance(value, int):
        return f"{value:,}"
    return re.sub(r"[|<\[*`\\]", r"\\\g<0>", str(value or ""))
