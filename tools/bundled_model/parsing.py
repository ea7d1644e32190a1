"""The second stage: tokenizes and parses the student's rows into `trees/`, a file at a time in each process."""

import functools
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sentiment_tf.cli.startup import start_tensorflow
from sentiment_tf.inference.batching import iterate_batches
from sentiment_tf.io.arrays import read_arrays, write_arrays
from sentiment_tf.training.parser_cache import load_text_parser
from tools.bundled_model.sources import get_source, list_files, read_rows


class ParsedRows(NamedTuple):
    """The trees of a file's rows, concatenated."""

    unique_tokens: np.ndarray  # [bytes] UTF-8, separated by line feeds
    inverse_indices: np.ndarray  # [tokens] indices into `unique_tokens`
    character_offsets: np.ndarray  # [tokens, 2] relative to each row's text
    token_counts: np.ndarray  # [rows]
    spans: np.ndarray  # [nodes, 2] relative to each row's first token
    node_counts: np.ndarray  # [rows]

    def decode_unique_tokens(self) -> list[str]:
        return self.unique_tokens.tobytes().decode().split("\n")


def list_student_files(work_directory: Path) -> list[Path]:
    return [path for path in list_files(work_directory, "train") if get_source(path).repeats]


def _get_tree_path(path: Path) -> Path:
    return path.parents[1] / "trees" / path.with_suffix(".npz").name


def read_parsed_rows(path: Path) -> ParsedRows:
    return ParsedRows(**read_arrays(_get_tree_path(path)))


def parse_file(path: Path, parser_directory: Path) -> None:
    texts = [row["text"] for row in read_rows(path)]
    parser = load_text_parser(parser_directory)
    parsed_texts = (
        parsed for batch in iterate_batches(texts) for parsed in parser.parse_batch(batch, by_sentence=False)
    )
    trees, offsets = zip(*parsed_texts, strict=True)
    token_index: dict[str, int] = {}
    indices = [token_index.setdefault(token, len(token_index)) for tree in trees for token in tree.tokens]
    parsed_rows = ParsedRows(
        unique_tokens=np.frombuffer("\n".join(token_index).encode(), np.uint8),
        inverse_indices=np.array(indices, np.int32),
        character_offsets=np.concatenate(offsets),
        token_counts=np.array([len(tree.tokens) for tree in trees]),
        spans=np.concatenate([tree.spans for tree in trees], dtype=np.int32),
        node_counts=np.array([len(tree.spans) for tree in trees]),
    )
    write_arrays(_get_tree_path(path), parsed_rows._asdict(), compress=False)


def run_parsing_stage(work_directory: Path, parser_directory: Path, process_count: int) -> None:
    """Parse the files that have no trees yet, the largest first."""
    (work_directory / "trees").mkdir(exist_ok=True)
    paths = [path for path in list_student_files(work_directory) if not _get_tree_path(path).exists()]
    paths.sort(key=lambda path: -path.stat().st_size)
    parse = functools.partial(parse_file, parser_directory=parser_directory)
    if process_count == 1:
        list(map(parse, paths))
        return
    with ProcessPoolExecutor(process_count, multiprocessing.get_context("spawn"), start_tensorflow) as pool:
        list(pool.map(parse, paths))
