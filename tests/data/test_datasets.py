"""Split files, skipped rows and the three data set types."""

import pytest

from sentiment_tf import InputError
from sentiment_tf.config.schema import DataConfig
from sentiment_tf.data.datasets import find_split_file, find_split_files, read_dataset
from sentiment_tf.data.labels import sort_classes
from sentiment_tf.io.writers import write_table
from tests.helpers.tables import CLEAN, LABELS, TEXTS, write_and_read_dataset, write_file


def test_rows_without_text_or_label_are_skipped_and_counted(tmp_path, capsys):
    dataset = write_and_read_dataset(tmp_path, CLEAN + "Hm,NA\n,pos\nSo so,\nEh,None\nOh,NaN\n")
    assert (dataset.texts, dataset.labels) == (TEXTS, LABELS)
    stderr = capsys.readouterr().err
    assert "1 row with no text (line 7)" in stderr
    assert "4 rows with no label (line 6, 8, 9, 10)" in stderr


def test_classes_makes_a_missing_marker_a_class(tmp_path):
    dataset = write_and_read_dataset(tmp_path, "text,label\nAh,none\nOw,severe\n", classes="severe,none")
    assert dataset.labels == ["none", "severe"]


@pytest.mark.parametrize("classes", ["pos", "pos,POSITIVE"])
def test_classes_needs_two_distinct_names(tmp_path, classes):
    with pytest.raises(InputError) as error:
        write_and_read_dataset(tmp_path, CLEAN, classes=classes)
    assert error.value.settings == ("classes",)


def test_syntactic_tree_needs_root_label(tmp_path):
    tree = "(S (NP (PRP It)) (VP (VBZ works)) (. .))"
    (example,) = write_and_read_dataset(tmp_path, f"(3 {tree})\n(ROOT {tree})", "a.txt").examples
    assert (example.label, example.phrase_labels.tolist()) == (3, [3, -1, -1, -1, -1])
    with pytest.raises(InputError, match="0 to 4"):
        write_and_read_dataset(tmp_path, f"(ROOT {tree})", "a.txt")


def test_class_directories_are_labels(tmp_path):
    pairs = list(zip(TEXTS, LABELS, strict=True))
    for split in ("train", "test"):
        for index, (text, label) in enumerate(pairs):
            write_file(tmp_path, text + "\n", f"{split}/{label}/{index}.txt")
    for name in ("train/unsup/1.txt", "train/urls.txt", "train/pos/.DS_Store"):
        write_file(tmp_path, "Not a review", name)
    assert find_split_files(str(tmp_path)) == {"train": tmp_path / "train", "test": tmp_path / "test"}
    dataset = read_dataset(find_split_file(str(tmp_path / "train"), "test"), DataConfig())
    assert sorted(zip(dataset.texts, dataset.labels, strict=True)) == sorted(pairs)


def test_split_files_may_have_any_format(tmp_path):
    names = {"train": "train.jsonl.gz", "dev": "validation-00000-of-00001.parquet", "test": "Test.xlsx"}
    assert find_split_files(str(write_file(tmp_path, "", "train.py").parent)) == {}
    assert {split: write_file(tmp_path, "", name) for split, name in names.items()} == find_split_files(str(tmp_path))


@pytest.mark.parametrize("data", ["index\tsentence\n0\tFine .\n", "sentence\tlabel\tidx\nFine .\t-1\t0\n"])
def test_unlabelled_test_file_names_split(tmp_path, data):
    write_file(tmp_path, "sentence\tlabel\nFine .\t1\n", "dev.tsv")
    with pytest.raises(InputError) as error:
        write_and_read_dataset(tmp_path, data, "test.tsv")
    assert error.value.settings == ("label_column", "split")


def test_footer_without_text_cell_is_skipped_and_counted(tmp_path, capsys):
    assert write_and_read_dataset(tmp_path, "id,text,label\n1,Fine.,pos\n# 1 row exported\n").texts == ["Fine."]
    assert "1 row with no text (line 3)" in capsys.readouterr().err


@pytest.mark.parametrize("labels", [("-", "+"), ("-ve", "+ve"), ("-1 - Bad", "+1 - Good")])
def test_signed_labels_survive_csv_output(tmp_path, labels):
    write_table(tmp_path / "a.csv", [{"text": "A text.", "label": label} for label in labels], (), "output")
    dataset = read_dataset(tmp_path / "a.csv", DataConfig())
    assert tuple(dataset.labels) == sort_classes(dataset.labels[::-1]) == labels
