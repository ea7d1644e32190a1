"""Any file of texts or trees, as a stream of rows."""

import contextlib
import itertools
import re
from collections.abc import Generator, Iterator
from pathlib import Path

from sentiment_tf import limits
from sentiment_tf.errors import InputError, Setting
from sentiment_tf.io.delimited import has_known_header, read_delimited
from sentiment_tf.io.json_records import read_json, read_json_lines
from sentiment_tf.io.rows import ReadOptions, Row
from sentiment_tf.io.text import TextFile, detect_encoding, open_text, resolve_codec
from sentiment_tf.logs import log
from sentiment_tf.trees.brackets import scan_trees, starts_with_tree

FORMATS_BY_EXTENSION = {
    ".csv": "csv", ".tsv": "csv", ".tab": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "json",
    ".parquet": "parquet", ".pq": "parquet", ".xlsx": "xlsx", ".xlsm": "xlsx",
}  # fmt: skip
_JSON_START = re.compile(r'\[\s*(\{\s*"|"[^\n]*"\s*[,\]]\s*("|$))|\{\s*\n\s*"')
_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)\s*(?:, )?")


@contextlib.contextmanager
def open_rows(path: str | Path, options: ReadOptions) -> Iterator[Iterator[Row]]:
    """Yield the rows of a file, of a directory of classes, or of standard input for `-`.

    A file's first row is read on entry, so that an error shows before a model loads. A pipe is read on demand.
    """
    path = Path(path).expanduser()
    rows = _read_rows(path, options)
    try:
        is_pipe = str(path) == "-" or path.is_fifo()
        first_rows = [] if is_pipe else list(itertools.islice(rows, 1))
        if not (is_pipe or first_rows):
            raise InputError(f"{path} holds no texts")
        yield itertools.chain(first_rows, rows)
    finally:
        with contextlib.suppress(ValueError):  # After a failure, a thread may still be reading.
            rows.close()


def get_binary_format(path: Path, options: ReadOptions) -> str | None:
    """Return `parquet` or `xlsx` if `path` is read as that, and otherwise None."""
    return input_format if (input_format := _get_stated_format(path, options)) in ("parquet", "xlsx") else None


def find_class_directories(directory: Path) -> list[Path]:
    """Return the subdirectories that hold texts, except IMDb's `unsup`, whose texts have no class."""
    paths = [path for path in sorted(directory.iterdir()) if path.is_dir() and not path.name.startswith(".")]
    return [path for path in paths if path.name != "unsup" and any(map(_is_text_file, path.iterdir()))]


def _read_rows(path: Path, options: ReadOptions) -> Generator[Row]:
    if str(path) != "-" and path.is_dir():
        yield from _read_class_directories(path, options.encoding)
    elif not (binary_format := get_binary_format(path, options)):
        with open_text(path, options.encoding) as file:
            yield from _TEXT_READERS[_detect_format(file, path, options)](file, options)
    elif str(path) == "-" or path.suffix.lower() == ".gz":
        raise InputError(f"A {binary_format} file can't be read from a pipe or from gzip; name the file itself")
    elif binary_format == "parquet":
        from sentiment_tf.io.parquet import read_parquet  # pyarrow and openpyxl are slow to import.

        yield from read_parquet(path, options)
    else:
        from sentiment_tf.io.excel import read_workbook

        yield from read_workbook(path, options)


def _get_stated_format(path: Path, options: ReadOptions) -> str | None:
    extension = Path(path.name.lower().removesuffix(".gz")).suffix
    return FORMATS_BY_EXTENSION.get(extension) if options.input_format == "auto" else options.input_format


def _detect_format(file: TextFile, path: Path, options: ReadOptions) -> str:
    prefix = file.prefix.lstrip()
    first_line, _, remainder = prefix.partition("\n")
    if (stated_format := _get_stated_format(path, options)) and stated_format in ("csv", options.input_format):
        return "csv" if stated_format == "lines" and options.text_column else stated_format
    if _JSON_START.match(prefix) or (stated_format and prefix.startswith("[")):
        return "json"
    if stated_format == "json":  # JSON Lines often has this extension too.
        return "jsonl" if remainder.lstrip().startswith("{") or not prefix else "json"
    if stated_format or re.match(r'\{\s*"[^"]*"\s*:', first_line):
        return "jsonl"
    if starts_with_tree(prefix):
        return "trees"
    if _FASTTEXT_LABEL.search(first_line):
        return "fasttext"
    if options.needs_labels or options.text_column or options.aspect_column or has_known_header(prefix):
        return "csv"
    if re.search(r'\S\t+\S| \| |[,;|]["\w](?!\d\d\b)', first_line):
        log(t"{file.source}: each whole line is read as a text; for a table, pass {Setting('input_format', 'csv')}")
    return "lines"


def _read_lines(file: TextFile, _options: ReadOptions) -> Iterator[Row]:
    return (Row(number, line.rstrip("\n"), limits.find_text_error(line)) for number, line in enumerate(file, 1))


def _read_fasttext(file: TextFile, options: ReadOptions) -> Iterator[Row]:
    """Yield a row for each line such as `__label__positive Works well.`"""
    for line_number, line in enumerate(file, 1):
        label = " ".join(_FASTTEXT_LABEL.findall(line))
        error = "it has more than one label" if options.needs_labels and " " in label else limits.find_text_error(line)
        if error or line.strip():
            yield Row(line_number, _FASTTEXT_LABEL.sub("", line).strip(), error, fields={"label": label}, label=label)


def _read_trees(file: TextFile, _options: ReadOptions) -> Iterator[Row]:
    for number, tree in scan_trees(file):
        yield Row(number, error=tree) if isinstance(tree, str) else Row(number, " ".join(tree.tokens), tree=tree)


def _read_class_directories(directory: Path, encoding: str) -> Iterator[Row]:
    """Yield a row for each file, labelled with its directory's name."""
    if not (classes := find_class_directories(directory)):
        raise InputError(f"{directory} has no directories of .txt files named for classes; name one file instead")
    log(f"{directory}: each .txt file is a text, labelled by its directory: {', '.join(path.name for path in classes)}")
    paths = (path for parent in classes for path in sorted(parent.iterdir()) if _is_text_file(path))
    for file_number, path in enumerate(paths, 1):
        fields = {"file": path.relative_to(directory).as_posix(), "label": path.parent.name}
        is_too_long = path.stat().st_size > 4 * limits.MAX_TEXT_CHARACTERS
        content = b"" if is_too_long else path.read_bytes()
        text = content.decode(resolve_codec(encoding or detect_encoding(content)), "replace").replace("\r\n", "\n")
        error = f"{fields['file']}: {limits.TEXT_TOO_LONG_MESSAGE}" if is_too_long else ""
        yield Row(file_number, text.strip(), error, fields=fields, label=path.parent.name)


def _is_text_file(path: Path) -> bool:
    return path.suffix.lower() in (".txt", "") and not path.name.startswith(".") and path.is_file()


_TEXT_READERS = {
    "lines": _read_lines, "csv": read_delimited, "tsv": read_delimited, "jsonl": read_json_lines, "json": read_json,
    "fasttext": _read_fasttext, "trees": _read_trees,
}  # fmt: skip
