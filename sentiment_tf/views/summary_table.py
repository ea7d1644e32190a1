"""A summary as a few short tables for a terminal."""

from collections.abc import Sequence

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table

from sentiment_tf.views import findings
from sentiment_tf.views.findings import JsonObject, Segment
from sentiment_tf.views.terminal import create_text

MAX_COMPLAINT_ROWS = 8
MAX_PRAISE_ROWS = 5
MAX_RATING_ROWS = 5
MAX_SEGMENT_ROWS = 12
MAX_CONTRASTS_PER_ROW = 3
MIN_NAME_WIDTH = 15
MAX_NUMBER_WIDTH = 26  # A heading may contain the rating column's name.
WIDTH_BESIDE_NAMES = 110  # For output that is not a terminal.


def print_summary(summary: JsonObject) -> None:
    console = Console(highlight=False)
    console.print(create_text(" ".join(findings.format_headline(summary)), "bold"), soft_wrap=True)
    console.print(create_text(findings.format_coverage(summary)), soft_wrap=True)
    _print_topics(console, summary)
    _print_rating_losses(console, summary)
    if groups := findings.list_groups(summary):
        _print_groups(console, summary["by"], groups)
    if periods := findings.list_periods(summary):
        _print_segments(console, summary["period"].capitalize(), periods[-MAX_SEGMENT_ROWS:], len(periods), "latest")
    for index, finding in enumerate(findings.collect_findings(summary)):
        if index == 0:
            console.print()
        console.print(create_text(f"{finding.heading}:", "bold"), create_text(finding.text), soft_wrap=True)


def _print_topics(console: Console, summary: JsonObject) -> None:
    categories = findings.list_categories(summary)
    complaints = findings.rank_discovered_complaints(summary)[:MAX_COMPLAINT_ROWS]
    for heading, topics, polarity in (
        ("Your categories", categories, "negative"),
        ("Other complaints" if categories else "Most criticised", complaints, "negative"),
        ("Most praised", findings.rank_topics(summary, "positive")[:MAX_PRAISE_ROWS], "positive"),
    ):
        rows = []
        for topic in topics:
            is_tagged = categories and polarity == "positive" and not topic["category"]
            name = f"{topic['name']} (no category)" if is_tagged else topic["name"]
            quotes = [f"{quote['line']}: {quote['text']}" for quote in findings.filter_quotes(topic, polarity)]
            rows.append([name, f"{topic['negative']:,}", f"{topic['positive']:,}", quotes[0] if quotes else ""])
        _print_table(console, [heading, "Negative", "Positive", "Spreadsheet row: example"], rows)


def _print_rating_losses(console: Console, summary: JsonObject) -> None:
    rows = [
        [loss["topic"], f"{loss['texts']:,}", f"{loss['effect']:+.2f}", f"{loss['low']:+.2f} to {loss['high']:+.2f}"]
        for loss in findings.select_rating_effects(summary, findings.list_rating_losses(summary), MAX_RATING_ROWS)
    ]
    if rows:
        difference_heading = f"Difference in {summary['rating']['column']}"
        _print_table(console, ["With lower ratings", "Complaints", difference_heading, "95% interval"], rows)


def _print_groups(console: Console, heading: str, groups: Sequence[Segment]) -> None:
    ranked = [group for group in findings.sort_groups(groups) if group.counts["rank"]]
    if len(groups) <= MAX_SEGMENT_ROWS:
        _print_segments(console, heading, findings.sort_groups(groups), len(groups), "")
    elif len(ranked) <= MAX_SEGMENT_ROWS:
        _print_segments(console, heading, ranked or groups[:MAX_SEGMENT_ROWS], len(groups), "largest")
    else:
        extremes = ranked[: MAX_SEGMENT_ROWS // 2] + ranked[-MAX_SEGMENT_ROWS // 2 :]
        _print_segments(console, heading, extremes, len(groups), "lowest and highest ranked")


def _print_segments(console: Console, heading: str, segments: Sequence[Segment], total: int, selection: str) -> None:
    """Print a row for each of `segments`, and if they are fewer than `total`, name their `selection`."""
    rows = []
    for segment in segments:
        counts = segment.counts
        contrasts = ", ".join(
            f"{'-' if contrast['label'] == 'negative' else '+'}{contrast['topic']}"
            for contrast in sorted(counts["stands_out"], key=findings.get_contrast_sort_key)[:MAX_CONTRASTS_PER_ROW]
        )
        fractions = [findings.format_fraction(counts[key], counts["answered"]) for key in ("negative", "positive")]
        rows.append([segment.name, f"{counts['answered']:,}", *fractions, contrasts])
    _print_table(console, [heading, "Reviews", "Negative", "Positive", "Stands out for"], rows)
    if len(segments) < total:
        console.print(
            create_text(f" These are the {selection} of {total:,}; --html and --format=json have all.", "dim")
        )


def _print_table(console: Console, headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Print columns of a name, numbers and a remark. Only the remark is truncated; in a terminal, the name wraps."""
    if not rows:
        return
    name_width = max(MIN_NAME_WIDTH, *(cell_len(row[0]) for row in (headings, *rows)))
    if console.is_terminal:
        name_width = min(name_width, console.width // 3)
    else:
        console.width = name_width + WIDTH_BESIDE_NAMES
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, expand=True)
    table.add_column(create_text(headings[0]), width=name_width, overflow="fold")
    for heading in headings[1:-1]:
        table.add_column(create_text(heading), justify="right", no_wrap=True, max_width=MAX_NUMBER_WIDTH)
    table.add_column(headings[-1], no_wrap=True, ratio=1)
    for row in rows:
        table.add_row(*map(create_text, row))
    console.print("", table)
