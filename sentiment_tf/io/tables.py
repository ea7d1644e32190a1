"""A table's text, label and aspect columns, each chosen by its flag, a known name, or being the only candidate."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence

from sentiment_tf.errors import InputError, Setting
from sentiment_tf.io.columns import TEXT_NAMES, find_column, get_cell, is_value, normalize_column_name, split_words
from sentiment_tf.io.rows import EXCEL_ERRORS, SAMPLE_ROWS, Cell, ReadOptions, Row, format_cell
from sentiment_tf.logs import log

_LABEL_NAMES = {"label", "labels", "sentiment", "class", "polarity", "target", "rating", "stars", "starrating", "score"}
# The end of a longer name of a label column. Other scores, as in `weighted_vote_score`, don't rate the subject.
_LABEL_SUFFIX = re.compile(
    rf"\b(({'|'.join(_LABEL_NAMES - {'score'})}|satisfaction)( score)?|(review|overall|nps|csat) score)$"
)
_TITLE_NAMES = {"title", "reviewtitle", "headline", "reviewheadline"}
_ASPECT_NAMES = {"aspect", "aspectterm", "term", "entity", "target"}
# The last word of a short name whose column is neither a text nor a label, as in `Response ID`. pandas' index has none.
_METADATA_WORDS = {"id", "idx", "index", "date", "timestamp", "name", "author", "email", "address", "language", "0", ""}
_CODE = re.compile(r"(?=\S*\d)\S+|\S+@\S+|https?://\S+")


class _Column:
    """One column of the sample. Its cells can rule it out, but never rank it above another."""

    def __init__(self, name: str, header_cells: Sequence[str], rows: Sequence[Row]) -> None:
        self.name = name
        self.keys = set(map(normalize_column_name, header_cells))
        header_words = list(map(split_words, header_cells))
        self.last_words = {words[-1] for words in header_words}
        self.has_label_suffix = any(_LABEL_SUFFIX.search(" ".join(words)) for words in header_words)
        name_words = header_words[0] if header_words else split_words(name)
        self.is_metadata = len(name_words) <= 3 and name_words[-1] in _METADATA_WORDS and name != "0"
        self.cells = [cell for row in rows if format_cell(cell := get_cell(row.fields, name)).strip()]
        texts = [cell.strip() for cell in self.cells if isinstance(cell, str)]
        words = [text for text in texts if not (is_value(text) or _CODE.fullmatch(text[:100]))]
        sentences = [text for text in texts if text.count(" ") >= 3 or text.endswith((".", "!", "?"))]
        self.has_words = 5 * len(words) >= len(self.cells)
        self.has_spaces = any(" " in text for text in texts)
        self.has_sentences = 2 * len(sentences) >= len(self.cells) > 0
        self.has_repeats = 2 * len(set(texts)) <= len(texts)
        self.is_category = len(texts) >= 10 and self.has_repeats and not self.has_sentences


class TableSample:
    """A table's first valid rows, from which its columns are chosen."""

    def __init__(self, rows: Sequence[Row], source: str) -> None:
        self.header = rows[0].header or {path: [path] for row in rows for path in _list_paths(row.fields)}
        self._columns = [_Column(name, cells, rows) for name, cells in self.header.items()]
        self._source = source

    def select_columns(self, options: ReadOptions) -> tuple[list[str], str | None, str | None]:
        """Return the text columns to join, the label column and the aspect column."""
        label = self._require_column(options.label_column, "label_column") if options.needs_labels else None
        aspect = self._require_column(options.aspect_column, "aspect_column")
        has_lists = any(list in map(type, column.cells) for column in _filter_by_name(self._columns, {"aspects"}))
        has_spans = options.needs_labels and has_lists and not (label or _filter_by_name(self._columns, {"label"}))
        if requested := str(options.text_column):
            names = [requested] if find_column(self.header, requested, "text_column") else requested.split(",")
            texts = [self._require_column(name.strip() or requested, "text_column") or "" for name in names]
        elif len(texts := self.find_text_candidates([label, aspect])) != 1:
            raise self._create_error("can't tell which column is the text", "text_column")
        elif not has_spans:  # A title would shift the spans.
            texts = self._find_title([*texts, label, aspect]) + texts
        if not options.needs_labels or has_spans:
            return texts, None, aspect
        label = label or self._find_label([*texts, aspect])
        if label in texts:
            raise self._create_error(f"{label!r} can't be both the text and the label", "label_column")
        aspects = _filter_by_name(self._exclude_columns([*texts, label]), _ASPECT_NAMES)
        return texts, label, aspect or (aspects[0].name if aspects else None)

    def find_text_candidates(self, excluded: Sequence[str | None] = ()) -> list[str]:
        """Return the names of the columns that could be the text."""
        columns = [column for column in self._exclude_columns(excluded) if column.has_words or len(self.header) == 1]
        known = _filter_by_name(columns, TEXT_NAMES)
        filled = [column for column in known if column.cells]
        named = _filter_by_name(filled, {"text"}) or _filter_by_name(filled, {"reviewtext", "reviewbody"})
        if named or len(self.header) == 1 or any(column.has_spaces for column in known):
            return [column.name for column in named or known or columns]
        # A name such as `Other comments`, or `Feedback` over single words, doesn't outrank a column of sentences.
        known = known or [column for column in columns if column.last_words & {*TEXT_NAMES, "description"}]
        if any(type(cell) is list and dict in map(type, cell) for column in self._columns for cell in column.cells):
            return [column.name for column in known if column.last_words & TEXT_NAMES]  # The texts may be nested.
        others = [column for column in columns if not (column in known or column.keys & _LABEL_NAMES)]
        others = [column for column in others if not (column.is_metadata or column.is_category)]
        if any(column.cells for column in known):
            others = [
                column for column in others if column.has_sentences and not column.keys & {*_TITLE_NAMES, "subject"}
            ]
        elif any(column.has_sentences for column in others):  # Otherwise a blank column may be the text.
            others = [column for column in others if column.cells]
        return [column.name for column in known + others]

    def _find_title(self, excluded: Sequence[str | None]) -> list[str]:
        """Return a review's title column. A ticket's title is the problem, and one that repeats is the product's."""
        is_ticket = any(name.casefold().startswith(("ticket", "issue", "case")) for name in self.header)
        titles = _filter_by_name(self._exclude_columns(excluded), _TITLE_NAMES)
        return [column.name for column in titles if column.has_words and not (column.has_repeats or is_ticket)][:1]

    def _find_label(self, excluded: Sequence[str | None]) -> str | None:
        has_probabilities = any(name.startswith(("p_", "probabilities")) for name in self.header)
        if has_probabilities and {"label", "score"} <= self.header.keys():
            raise self._create_error("'label' and 'score' are a model's predictions, not true labels", "label_column")
        columns = [column for column in self._exclude_columns(excluded) if column.cells]
        terms = [column for column in _filter_by_name(columns, {"target"}) if column.has_words]  # As in aspect data.
        candidates = (
            _filter_by_name(columns, {"label"})
            or [column for column in _filter_by_name(columns, _LABEL_NAMES) if column not in terms]
            or terms
            or _filter_by_name(self._exclude_columns(excluded), _LABEL_NAMES)[:1]  # Blank in the sample.
            or [column for column in columns if column.has_label_suffix]
            or [column for column in columns if not column.is_metadata]
        )
        if len(candidates) > 1:
            raise self._create_error("can't tell which column is the label", "label_column")
        return candidates[0].name if candidates else None

    def _exclude_columns(self, names: Sequence[str | None]) -> list[_Column]:
        return [column for column in self._columns if column.name not in names]

    def _require_column(self, requested: str, setting: str) -> str | None:
        name = find_column(self.header, str(requested), setting) if requested else None
        if requested and name is None:
            raise self._create_error(f"there is no column {requested!r}", setting)
        return name

    def _create_error(self, cause: str, setting: str) -> InputError:
        samples = [f"{column.name[:60]!r} ({str((column.cells or [''])[0])[:30]!r})" for column in self._columns]
        columns = ", ".join(samples[:40]) + ", ..." * (len(samples) > 40)
        return InputError(t"{self._source}: {cause}; pass {Setting(setting)} with one of {columns}")


def assign_columns(rows: Iterator[Row], source: str, options: ReadOptions, sample_size: int) -> Iterator[Row]:
    """Choose the columns from `sample_size` rows, log the choice, and set each row's text, label and aspect."""
    sample_rows = list(itertools.islice(rows, max(sample_size, 1)))
    while 0 < len(sample_rows) < SAMPLE_ROWS and sample_rows[-1].error and (row := next(rows, None)):
        sample_rows.append(row)
    if not sample_rows:
        return
    if not (valid_rows := [row for row in sample_rows if not row.error]):
        raise InputError(f"{source}, line {sample_rows[0].line_number}: {sample_rows[0].error}")
    sample = TableSample(valid_rows, source)
    texts, label, aspect = sample.select_columns(options)
    choice = f"the text is {' and '.join(map(repr, texts))}" + f", and the label is {label!r}" * bool(label)
    log(f"{source}: {choice}" if any(sample.header.values()) else f"{source}: there is no header; {choice}")
    is_joined = len(texts) > 1
    for row in itertools.chain(sample_rows, rows):
        if not is_joined and type(text := row.fields.get(texts[0])) is str and text not in EXCEL_ERRORS:
            row.text = text
        elif not row.error:
            _join_texts(row, texts, options.needs_labels)
        if len(row.fields) < len(row.header):
            row.fields = dict.fromkeys(row.header, "") | row.fields
        row.header = sample.header
        if not is_joined:
            row.fields.pop(texts[0], None)
        row.label = "" if label is None else format_cell(get_cell(row.fields, label))
        row.aspect = None if aspect is None else format_cell(get_cell(row.fields, aspect))
        yield row


def _join_texts(row: Row, names: Sequence[str], allow_absent: bool) -> None:
    """Set `row.text` to the cells of `names`, with an empty line between them, or set `row.error`."""
    cells = [get_cell(row.fields, name) for name in names]
    is_absent = not any(name == key or name.startswith(f"{key}.") for name in names for key in row.fields)
    if (is_absent and not allow_absent) or any(isinstance(cell, list | dict) for cell in cells[-1:]):
        row.error = f"it has no text under {names[-1]!r}"
    else:
        row.text = "\n\n".join(text for text in map(format_cell, cells) if text.strip() and text not in EXCEL_ERRORS)


def _filter_by_name(columns: Iterable[_Column], keys: set[str]) -> list[_Column]:
    return [column for column in columns if column.keys & keys]


def _list_paths(fields: dict[str, Cell], prefix: str = "") -> Iterator[str]:
    for name, cell in fields.items():
        yield prefix + name
        if isinstance(cell, dict) and prefix.count(".") < 4:
            yield from _list_paths(cell, f"{prefix}{name}.")
