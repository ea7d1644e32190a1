"""Finding and reading the labelled data that `--data` names."""

import copy
import os
import re
from collections.abc import Iterable
from pathlib import Path

from sentiment_tf import limits
from sentiment_tf.config.schema import DataConfig
from sentiment_tf.data import aspects
from sentiment_tf.data.dataset_types import Dataset, TextDataset, TreeDataset
from sentiment_tf.data.labels import find_missing_labels, normalize_label
from sentiment_tf.errors import InputError, Setting
from sentiment_tf.io import dataframes
from sentiment_tf.io.readers import FORMATS_BY_EXTENSION, find_class_directories, open_rows
from sentiment_tf.io.rows import ReadOptions, Row, RowCounter, format_cell
from sentiment_tf.paths import BUILT_IN_NAMES
from sentiment_tf.trees.example import UNLABELLED

_FORMULA_ESCAPE = re.compile("^'(?=[-+=@])")  # What `escape_formula` adds to a label such as `+ve` in a CSV file.
_SPLIT_NAMES = {"train": ("train", "training"), "dev": ("dev", "val", "valid", "validation"), "test": ("test",)}


def find_split_files(data: str) -> dict[str, Path]:
    """Return a directory's train, dev and test files. A single file, or a directory of classes, is `train`."""
    if data == BUILT_IN_NAMES["data"]:
        from sentiment_tf.io.download import fetch_treebank  # Slow to import.

        directory = fetch_treebank()
    elif not (directory := Path(data).expanduser()).is_dir():
        return {"train": directory}
    paths_by_split = {split: paths for split in _SPLIT_NAMES if (paths := _list_split_paths(directory, split))}
    for split, paths in paths_by_split.items():
        if len(paths) > 1:
            raise InputError(f"{directory} has more than one {split} file: {', '.join(path.name for path in paths)}")
    files = {split: paths[0] for split, paths in paths_by_split.items()}
    return files or ({"train": directory} if len(find_class_directories(directory)) > 1 else {})


def find_split_file(data: str, split: str) -> Path:
    """Return the file of `split`, or the only file."""
    files = find_split_files(data)
    if Path(data).expanduser() in files.values():
        return files["train"]
    if split not in files:
        raise InputError(f"{data} has no {split} file, such as {split}.txt or {split}.csv")
    return files[split]


def read_dataset(data: object, data_config: DataConfig, labelled: bool = True) -> Dataset:
    """Read a file, a directory of classes, a table in memory, or a pair of texts and labels.

    Rows with no text or no label are skipped and counted. Any other row that can't be used raises InputError.
    """
    classes = data_config.classes
    if classes and len(set(map(normalize_label, classes)) - {""}) != max(len(classes), 2):
        raise InputError(t"{Setting('classes', classes)} must have two or more names, all different")
    options = ReadOptions.from_attributes(data_config)._replace(needs_labels=labelled)
    if not isinstance(data, str | os.PathLike):
        return _build_dataset(_read_memory_rows(data, options), dataframes.SOURCE, data_config, labelled)
    with open_rows(path := Path(data).expanduser(), options) as rows:
        return _build_dataset(rows, str(path), data_config, labelled)


def _list_split_paths(directory: Path, split: str) -> list[Path]:
    paths = []
    for path in sorted(directory.iterdir()):
        name = Path(path.name.lower().removesuffix(".gz"))
        is_data = name.suffix in ("", ".txt", *FORMATS_BY_EXTENSION)
        if is_data and name.stem.removesuffix("-00000-of-00001") in _SPLIT_NAMES[split]:
            paths.append(path)
    return [path for path in paths if not path.is_dir()] or paths


def _read_memory_rows(data: object, options: ReadOptions) -> Iterable[Row]:
    if dataframes.is_table(data):
        return dataframes.read_dataframe(data, options)
    if not isinstance(data, tuple | list) or len(data) != 2 or any(isinstance(element, str) for element in data):
        if not options.needs_labels:
            return dataframes.iterate_rows(data)
        raise InputError(t"{Setting('data')} must be a path, a table, or (texts, labels); got {type(data).__name__}")
    texts = dataframes.column_to_list(dataframes.extract_texts(data[0], options.text_column))
    labels = dataframes.column_to_list(data[1])
    if len(texts) != len(labels):
        raise InputError(t"{Setting('data')} has {len(texts):,} texts but {len(labels):,} labels")
    rows = dataframes.iterate_rows([text if isinstance(text, list) else format_cell(text) for text in texts])
    return (copy.replace(row, label=format_cell(label)) for row, label in zip(rows, labels, strict=True))


def _build_dataset(all_rows: Iterable[Row], source: str, data_config: DataConfig, labelled: bool) -> Dataset:
    skipped_rows = RowCounter(source)
    rows = []
    for row in all_rows:
        is_too_long = len(row.text) > limits.MAX_TEXT_CHARACTERS and not row.tree
        if error := row.error or (limits.TEXT_TOO_LONG_MESSAGE if is_too_long else limits.find_text_error(row.text)):
            raise InputError(f"{source}, line {row.line_number}: {error}")
        if row.tree and row.tree.label != UNLABELLED:
            row.label = str(row.tree.label)
        row.label = _FORMULA_ESCAPE.sub("", row.label)
        if row.tree or row.text.strip():
            rows.append(row)
        else:
            skipped_rows.count_row("with no text", row.line_number)
    if not rows:
        raise InputError(f"{source} holds no texts")
    has_spans = labelled and not any(row.label for row in rows) and any(map(aspects.get_annotations, rows))
    if labelled and not has_spans:
        missing_labels = find_missing_labels({row.label for row in rows}, data_config.classes)
        if all(row.label in missing_labels for row in rows):
            hint = "give each tree's root a label from 0 to 4" if rows[0].tree else t"pass {Setting('label_column')}"
            if Path(source).name.lower().startswith("test"):
                hint = t"{hint}, or {Setting('split', 'dev')} if the data set hides its test labels"
            raise InputError(t"{source} has no labels; {hint}")
        for row in (row for row in rows if row.label in missing_labels):
            skipped_rows.count_row("with no label", row.line_number)
        rows = [row for row in rows if row.label not in missing_labels]
    skipped_rows.log_counts()
    if rows[0].tree:
        return TreeDataset(source, [row.line_number for row in rows], [row.tree for row in rows if row.tree])
    has_terms = labelled and rows[0].aspect is not None and (data_config.aspect_column or aspects.has_terms(rows))
    if has_spans or has_terms:
        return aspects.build_aspect_dataset(rows, source, data_config.classes, has_spans)
    return TextDataset.from_rows(rows, source)
