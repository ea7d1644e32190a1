"""Functions that write a file and read it back. None needs TensorFlow."""

import openpyxl

from sentiment_tf.config.schema import DataConfig
from sentiment_tf.data.dataset_types import TextDataset
from sentiment_tf.data.datasets import read_dataset
from sentiment_tf.io.readers import open_rows
from sentiment_tf.io.rows import ReadOptions

TEXTS = ["Lovely, really", 'So "meh"; sad', "Works well enough", "Broke at once"]
LABELS = ["pos", "neg", "pos", "neg"]
CLEAN = 'text,label\n"Lovely, really",pos\n"So ""meh""; sad",neg\nWorks well enough,pos\nBroke at once,neg\n'


def write_file(directory, data, name="reviews.csv"):
    (directory / name).parent.mkdir(parents=True, exist_ok=True)
    (directory / name).write_bytes(data if isinstance(data, bytes) else data.encode())
    return directory / name


def write_workbook(path, merged_ranges=(), **sheets):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
        for merged_range in merged_ranges:
            sheet.merge_cells(merged_range)
    workbook.save(path)
    return path


def write_and_read_dataset(directory, data, name="reviews.csv", **settings):
    """Return what `train` and `evaluate` read."""
    return read_dataset(write_file(directory, data, name), DataConfig(**settings))


def read_rows(path, **options):
    """Return what `predict` reads."""
    with open_rows(path, ReadOptions(**options)) as rows:
        return list(rows)


def read_texts(directory, data, name="reviews.csv", **options):
    return [row.text for row in read_rows(write_file(directory, data, name), **options)]


def build_dataset(labels, texts=None):
    """Return a data set of `labels`, which are separated by commas."""
    labels = labels.split(",")
    return TextDataset("file", list(range(1, len(labels) + 1)), texts or labels, labels)


def format_test_id(value):
    return repr(value)[:40]
