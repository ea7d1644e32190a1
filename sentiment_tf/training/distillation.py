"""Knowledge distillation: a teacher's soft targets for the texts, phrases and aspects of the training examples."""

import functools
import hashlib
import itertools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sentiment_tf.config.schema import DataConfig, RunConfig
from sentiment_tf.data.dataset_types import TreeDataset
from sentiment_tf.data.datasets import read_dataset
from sentiment_tf.data.label_scale import LabelScale
from sentiment_tf.data.labels import normalize_label
from sentiment_tf.data.overlap import hash_ngrams
from sentiment_tf.data.splits import compute_checksum
from sentiment_tf.errors import InputError, Setting
from sentiment_tf.evaluation.metrics import compute_softmax
from sentiment_tf.inference.preprocessing import encode_corpus
from sentiment_tf.inference.scoring import Logits, create_logit_function
from sentiment_tf.io.arrays import read_arrays, write_arrays
from sentiment_tf.io.files import get_cache_directory
from sentiment_tf.logs import create_progress_bar, log
from sentiment_tf.model_format import metadata
from sentiment_tf.models.custom_cell import CellArgument
from sentiment_tf.models.network import Network
from sentiment_tf.models.serialization import load_network
from sentiment_tf.ops.batch import Corpus
from sentiment_tf.paths import resolve_model_directory
from sentiment_tf.training.dataset import TrainingData
from sentiment_tf.trees.example import UNLABELLED, Example

_EXAMPLES_PER_SHARD = 4000


class SoftTargets(NamedTuple):
    """A teacher's probabilities for one example. The last three are empty if the teacher has no aspect head."""

    text: np.ndarray  # [classes]
    phrases: np.ndarray  # [nodes, classes]
    tags: np.ndarray  # [tokens, 3] BIO tags
    aspects: np.ndarray  # [aspects, 2] token spans
    polarities: np.ndarray  # [aspects, 3]


class Distillation:
    """A run's teachers, each with its file of `unlabelled` text. The first also labels the training examples.

    `sentences` holds the unlabelled sentences of all files, without those that overlap dev or test.
    """

    def __init__(self, config: RunConfig, data: TrainingData, cell: CellArgument) -> None:
        training_config = config.training_config
        self._data = data
        self._teacher_weight = training_config.teacher_weight
        self._teachers = [Teacher(resolve_model_directory(path), data.scale, cell) for path in training_config.teacher]
        self._sentences_by_file = [
            _read_unique_sentences(Path(path), config.data_config, data) for path in training_config.unlabelled
        ]
        sentences = list(itertools.chain.from_iterable(self._sentences_by_file))
        self._kept_indices = (
            find_nonoverlapping_indices(data.load_evaluation_examples(), sentences) if sentences else []
        )
        self.sentences = [sentences[index] for index in self._kept_indices]

    def compute_soft_targets(self) -> list[SoftTargets | None]:
        """Return soft targets or None for each training example, followed by soft targets for each of `sentences`."""
        train_examples = self._data.train_examples
        train_targets: Sequence[SoftTargets | None] = [None] * len(train_examples)
        if self._teachers and self._teacher_weight:
            train_targets = self._teachers[0].compute_soft_targets(train_examples)
        # Whole files are labelled before the overlaps are dropped, so that runs with other dev sets share the cache.
        sentence_targets = [
            soft_targets
            for teacher, sentences in zip(self._teachers, self._sentences_by_file, strict=False)
            for soft_targets in teacher.compute_soft_targets(sentences)
        ]
        return [*train_targets, *(sentence_targets[index] for index in self._kept_indices)]


def _read_unique_sentences(path: Path, data_config: DataConfig, data: TrainingData) -> list[Example]:
    dataset = read_dataset(path, data_config, labelled=False)
    if isinstance(dataset, TreeDataset):
        sentences = [tree.remap_labels(np.full(6, UNLABELLED, np.int8)) for tree in dataset.examples]
    else:
        sentences = data.load_parser().parse_texts(dataset.texts, by_sentence=True)
    return list({tuple(sentence.tokens): sentence for sentence in sentences}.values())


def find_nonoverlapping_indices(evaluation_examples: Sequence[Example], sentences: Sequence[Example]) -> list[int]:
    """Return the indices of the `sentences` that share no n-gram with `evaluation_examples`."""
    hashes = {ngram_hash for example in evaluation_examples for ngram_hash in _hash_example_ngrams(example)}
    indices = [index for index, sentence in enumerate(sentences) if hashes.isdisjoint(_hash_example_ngrams(sentence))]
    dropped_count = len(sentences) - len(indices)
    log(f"Unlabelled text: {len(indices):,} sentences; dropped {dropped_count:,} that overlap dev or test")
    return indices


def _hash_example_ngrams(example: Example) -> Iterator[int]:
    for start, end in example.spans[example.compute_root_mask()].tolist():
        yield from hash_ngrams([token.lower() for token in example.tokens[start:end] if any(map(str.isalnum, token))])


class Teacher:
    """Computes soft targets in shards, and caches each shard on disk for a resumed run or another student."""

    def __init__(self, model_directory: Path, scale: LabelScale, cell: CellArgument) -> None:
        model_metadata = metadata.read_model_metadata(model_directory)
        teacher_classes = model_metadata.scale.names
        if list(map(normalize_label, teacher_classes)) != list(map(normalize_label, scale.names)):
            raise InputError(
                t"The {Setting('teacher')} has the classes {', '.join(teacher_classes)}, but the data has "
                t"{', '.join(scale.names)}; fine-tune the teacher on this data first, with {Setting('init_from')}"
            )
        with (model_directory / metadata.WEIGHTS_FILE).open("rb") as file:
            weights_digest = hashlib.file_digest(file, "sha256").hexdigest()[:16]
        self._model_directory = model_directory
        self._cell = cell
        self._cache_directory = get_cache_directory() / f"soft-targets-{weights_digest}-{model_metadata.temperature}"
        self._cache_directory.mkdir(exist_ok=True)

    @functools.cached_property
    def _network(self) -> Network:
        return load_network(self._model_directory, self._cell)

    @functools.cached_property
    def _logit_function(self) -> Callable[[Corpus], Logits]:
        return create_logit_function(
            self._network, include_phrases=True, include_aspects=self._network.aspect_head is not None
        )

    def compute_soft_targets(self, examples: Sequence[Example]) -> list[SoftTargets]:
        soft_targets = []
        shards = list(itertools.batched(examples, _EXAMPLES_PER_SHARD, strict=False))
        for shard in create_progress_bar(shards, "Computing soft targets", leave=False):
            order = np.argsort([len(example.tokens) for example in shard], kind="stable")  # Minimizes padding.
            sorted_shard = [shard[index] for index in order]
            cache_path = self._cache_directory / f"{len(shard)}-{compute_checksum(shard):08x}.npz"
            if not cache_path.exists():
                write_arrays(cache_path, self._predict_arrays(sorted_shard))
            sorted_targets = list(_split_by_example(read_arrays(cache_path), sorted_shard))
            soft_targets += [sorted_targets[index] for index in np.argsort(order)]
        return soft_targets

    def _predict_arrays(self, examples: Sequence[Example]) -> dict[str, np.ndarray]:
        """Return the fields of `Logits` by name, with probabilities in place of logits."""
        logits = self._logit_function(encode_corpus(examples, self._network.embedder))
        return {
            name: values if name == "aspects" else compute_softmax(values).astype(np.float16)
            for name, values in logits._asdict().items()
        }


def _split_by_example(arrays: dict[str, np.ndarray], examples: Sequence[Example]) -> Iterator[SoftTargets]:
    token_offsets = np.cumsum([0, *(len(example.tokens) for example in examples)])
    node_offsets = np.cumsum([0, *(len(example.spans) for example in examples)])
    aspect_offsets = np.searchsorted(arrays["aspects"][:, 0], token_offsets)
    for index in range(len(examples)):
        aspect_rows = slice(aspect_offsets[index], aspect_offsets[index + 1])
        yield SoftTargets(
            arrays["texts"][index],
            arrays["phrases"][node_offsets[index] : node_offsets[index + 1]],
            arrays["tags"][token_offsets[index] : token_offsets[index + 1]],
            arrays["aspects"][aspect_rows] - token_offsets[index],
            arrays["polarities"][aspect_rows],
        )
