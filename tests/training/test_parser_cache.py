"""The text parser that the runs of one process share."""

import shutil

import numpy as np

from sentiment_tf.io.arrays import read_arrays, write_arrays
from sentiment_tf.paths import BUNDLED_MODEL_DIRECTORY
from sentiment_tf.training.parser_cache import load_text_parser


def test_parser_is_reused_only_for_equal_files_and_options(tmp_path):
    directory = shutil.copytree(BUNDLED_MODEL_DIRECTORY / "parser", tmp_path / "parser")
    parser = load_text_parser(BUNDLED_MODEL_DIRECTORY / "parser")
    assert load_text_parser(directory) is parser
    assert load_text_parser(directory, normalize_text=False) is not parser
    arrays = read_arrays(directory / "weights.npz")
    write_arrays(directory / "weights.npz", {name: np.zeros_like(array) for name, array in arrays.items()})
    assert load_text_parser(directory) is not parser
