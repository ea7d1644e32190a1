"""Read the user's categories, and write topics as a table that reads back as categories."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from sentiment_tf.errors import InputError, Setting
from sentiment_tf.io.columns import ColumnLookup
from sentiment_tf.io.readers import open_rows
from sentiment_tf.io.rows import ReadOptions, format_cell
from sentiment_tf.io.writers import write_table
from sentiment_tf.logs import log
from sentiment_tf.summary.embedding import split_words
from sentiment_tf.summary.prototypes import Category
from sentiment_tf.summary.topics import Topic

MAX_CATEGORIES = 500
_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".parquet", ".xlsx", ".xls", ".gz")

# Names, a mapping from names to example phrases, a table's path, or names joined by commas.
type CategorySource = Iterable[str] | Mapping[str, Iterable[str] | str | None] | os.PathLike[str] | str | None


def read_categories(source: CategorySource) -> list[Category]:
    """Return the categories in order. Names that differ only in letter case or spacing are one category."""
    if source is None or (isinstance(source, str) and not source):
        return []
    names: dict[str, str] = {}
    examples: dict[str, dict[str, None]] = {}
    for name, example in _iterate_pairs(source):
        if not isinstance(name, str) or not isinstance(example, str) or not split_words(name):
            raise InputError(
                t"{Setting('categories')}: a name must be a string with a word, and an example a string; "
                t"got the name {name!r} with the example {example!r}"
            )
        key = " ".join(name.casefold().split())
        names.setdefault(key, name.strip())
        examples.setdefault(key, {})[example.strip()] = None
        if len(names) > MAX_CATEGORIES:
            raise InputError(t"{Setting('categories')} may have at most {MAX_CATEGORIES} names")
    if not names:
        raise InputError(t"{Setting('categories')} has no name; omit it to discover topics")
    categories = [Category(name, tuple(filter(None, examples[key]))) for key, name in names.items()]
    if not any(category.examples for category in categories):
        log(t"{Setting('categories')}: a name alone matches its whole subject; check the quotes, or add examples")
    return categories


def write_categories(path: Path, topics: Iterable[Topic], overwrite: bool) -> None:
    """Write a row for each example of each topic but the general one, or one row for a topic with none."""
    rows = (
        {"category": topic.name, "example": example}
        for topic in topics
        if not topic.is_general
        for example in topic.examples or ("",)
    )
    write_table(path, rows, ("category", "example"), "save_categories", overwrite)


def _iterate_pairs(source: CategorySource) -> Iterator[tuple[object, object]]:
    """Yield `(name, example)`, where the example may be empty."""
    if isinstance(source, os.PathLike) or (isinstance(source, str) and _is_path(source)):
        yield from _read_table(Path(source).expanduser())
    elif isinstance(source, str):
        yield from ((name, "") for name in source.split(",") if name.strip())
    elif isinstance(source, Mapping):
        for name, examples in source.items():
            if isinstance(examples, Iterable) and not isinstance(examples, str):
                yield from ((name, example) for example in ("", *examples))
            else:
                yield name, examples or ""
    elif isinstance(source, Iterable) and not hasattr(source, "columns"):
        yield from ((name, "") for name in source)
    else:
        raise InputError(
            t"{Setting('categories')} must be a list of names, a dictionary from names to examples, or a path; "
            t"got {type(source).__name__}"
        )


def _is_path(value: str) -> bool:
    return value.lower().endswith(_TABLE_SUFFIXES) or os.path.isfile(os.path.expanduser(value))


def _read_table(path: Path) -> Iterator[tuple[str, str]]:
    """An empty `category` cell repeats the one above, as in a spreadsheet that names each category once."""
    lookups = [ColumnLookup("categories", "example"), ColumnLookup("categories", "examples")]
    name = ""
    try:
        with open_rows(path, ReadOptions(text_column="category")) as rows:
            for row in rows:
                example = " ".join(format_cell(lookup.get_cell(row)) for lookup in lookups).strip()
                name = row.text.strip() or name
                if row.error or (example and not name):
                    raise InputError(f"{path}, row {row.row_number}: {row.error or 'the example has no category'}")
                if name:
                    yield name, example
    except FileNotFoundError as error:
        raise InputError(t"{Setting('categories')}: the file {path} does not exist") from error
    except InputError as error:
        raise InputError(
            t"{Setting('categories')} takes a table with the columns `category` and, optionally, `example`. {error}"
        ) from error
