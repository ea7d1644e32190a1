"""Selection of a model's vocabulary, and the initial values of its embedding table."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from sentiment_tf.config.schema import ModelConfig, RunConfig
from sentiment_tf.data.word_vectors import load_vectors
from sentiment_tf.errors import InputError, Setting
from sentiment_tf.layers.embedders import TABLE_KEY
from sentiment_tf.logs import log
from sentiment_tf.models.builders import create_vocabulary
from sentiment_tf.models.serialization import dequantize_model, read_model
from sentiment_tf.paths import BUNDLED_MODEL_DIRECTORY
from sentiment_tf.text.fuzzy_vocabulary import NAME_ENTRY
from sentiment_tf.text.vocabulary import SEPARATORS, UNKNOWN, build_token_index
from sentiment_tf.training.dataset import TrainingData
from sentiment_tf.trees.example import Example

_DEFAULT_EMBEDDING_SIZE = 300
_MIN_UNLABELLED_COUNT = 8  # A rarer word of unlabelled text gets a row only if it has a pretrained vector.
_QUOTE_REPLACEMENTS = {"``": '"', "''": '"', "`": "'"}  # From the treebank's tokens to those of vector files.
_INITIAL_STDDEV = 0.05

type WordVectors = dict[str, np.ndarray]


class EmbeddingTable(NamedTuple):
    entries: list[str]
    vectors: np.ndarray  # [entries, embedding size]


def build_embedding_table(config: RunConfig, data: TrainingData, unlabelled: Sequence[Example]) -> EmbeddingTable:
    """Return a table with a row for each training word, then for each other word that has a pretrained vector."""
    model_config = config.model_config
    training_config = config.training_config
    labelled_counts = _count_words(data.train_examples, model_config)
    unlabelled_counts = _count_words(unlabelled, model_config)
    if model_config.model_type.is_count_based:
        entries = [UNKNOWN, *labelled_counts]
        return EmbeddingTable(entries, np.zeros((len(entries), len(data.scale)), np.float32))
    pretrained = _load_pretrained_vectors(config, data, {*labelled_counts, *unlabelled_counts})
    if not (data.has_trees or training_config.vectors) and model_config.embedding_size in (0, _DEFAULT_EMBEDDING_SIZE):
        pretrained = _load_bundled_vectors()  # One label per text is too little to learn word vectors from.
    size = len(next(iter(pretrained.values()))) if pretrained else model_config.embedding_size
    words = _select_vocabulary(labelled_counts, unlabelled_counts, pretrained, training_config.least_count)
    vocabulary = dict.fromkeys([UNKNOWN, *words])
    rare_words = [word for word in unlabelled_counts if word not in vocabulary]
    subwords = [subword for word in rare_words for subword in _split_compound(word) if subword in pretrained]
    entries = list(dict.fromkeys([*vocabulary, *subwords, *pretrained]))
    if model_config.embedder == "pieces":  # It uses a word's row index as its frequency rank.
        counts = labelled_counts + unlabelled_counts
        entries[1:] = sorted(entries[1:], key=lambda word: -counts[word])
        if training_config.names:
            entries, pretrained = _merge_names(entries, pretrained, Path(training_config.names))
        pretrained = _infer_missing_vectors(entries, pretrained, model_config) | pretrained
    vectors = _initialize_vectors(entries, pretrained, size or _DEFAULT_EMBEDDING_SIZE, training_config.seed)
    return EmbeddingTable(entries, vectors)


def extend_embedding_table(
    table: EmbeddingTable, config: RunConfig, data: TrainingData, unlabelled: Sequence[Example]
) -> EmbeddingTable:
    """Append a row for each new word. Without a pretrained vector, it starts from what `table` gives that word."""
    labelled_counts = _count_words(data.train_examples, config.model_config)
    unlabelled_counts = _count_words(unlabelled, config.model_config)
    pretrained = _load_pretrained_vectors(config, data, {*labelled_counts, *unlabelled_counts})
    words = _select_vocabulary(labelled_counts, unlabelled_counts, pretrained, config.training_config.least_count)
    existing_words = build_token_index(table.entries)
    new_words = [word for word in dict.fromkeys([*words, *pretrained]) if word not in existing_words]
    initial_vectors = _look_up_vectors(new_words, table, config.model_config) | pretrained
    new_vectors = [initial_vectors.get(word, table.vectors[0]) for word in new_words]
    return EmbeddingTable(table.entries + new_words, np.vstack([table.vectors, *new_vectors]))


def _count_words(examples: Iterable[Example], model_config: ModelConfig) -> Counter[str]:
    token_counts = Counter(token for example in examples for token in example.tokens)
    word_counts: Counter[str] = Counter()
    for word, count in zip(_normalize_tokens(list(token_counts), model_config), token_counts.values(), strict=True):
        word_counts[word] += count
    return word_counts


def _normalize_tokens(tokens: Sequence[str], model_config: ModelConfig) -> list[str]:
    """Return the vocabulary key of each token."""
    keys = create_vocabulary([UNKNOWN], model_config).compute_keys(tf.constant(tokens, tf.string))
    return [key.decode() for key in keys.numpy()]


def _select_vocabulary(
    labelled_counts: Counter[str], unlabelled_counts: Counter[str], pretrained: WordVectors, min_count: int
) -> list[str]:
    """Return the words that have a pretrained vector, or that occur often enough to learn one."""
    min_unlabelled_count = max(min_count, _MIN_UNLABELLED_COUNT)
    return [
        *(word for word, count in labelled_counts.items() if count >= min_count or word in pretrained),
        *(word for word, count in unlabelled_counts.items() if count >= min_unlabelled_count or word in pretrained),
    ]


def _load_pretrained_vectors(config: RunConfig, data: TrainingData, training_words: set[str]) -> WordVectors:
    """Return the first `vector_words` vectors of the file `vectors`, and those of the training and evaluation words.

    If several of the file's tokens have one key, the token that equals the key is used, or else the first.
    """
    model_config = config.model_config
    training_config = config.training_config
    if not training_config.vectors:
        return {}
    vectors = load_vectors(training_config.vectors)
    required_words = training_words | set(_count_words(data.load_evaluation_examples(), model_config))
    if model_config.embedding_size not in (0, size := vectors.table.shape[1]):
        raise InputError(
            t"{training_config.vectors} has vectors of size {size}, but the model has "
            t"{Setting('embedding_size', model_config.embedding_size)}"
        )
    rows: dict[str, int] = {}
    words = _normalize_tokens(vectors.words, model_config)
    for row, (token, word) in enumerate(zip(vectors.words, words, strict=True)):
        if word in rows and token == word != vectors.words[rows[word]]:
            rows[word] = row
        elif row < training_config.vector_words or word in required_words:
            rows.setdefault(word, row)
    return dict(zip(rows, np.asarray(vectors.table[list(rows.values())]), strict=True))


def _load_bundled_vectors() -> WordVectors:
    log(t"Starting from the bundled model's word vectors; {Setting('init_from', 'bundled')} also takes its weights")
    model_spec, arrays = dequantize_model(*read_model(BUNDLED_MODEL_DIRECTORY))
    entries = zip(model_spec.load_vocabulary(), arrays[TABLE_KEY], strict=True)
    return {entry: vector for entry, vector in entries if "\t" not in entry}


def _merge_names(entries: list[str], pretrained: WordVectors, names_path: Path) -> tuple[list[str], WordVectors]:
    """Replace the names in `names_path` with one shared entry, whose initial vector is the mean of theirs."""
    names = dict.fromkeys(names_path.read_text(encoding="utf-8").split())
    name_entry = "\t".join([NAME_ENTRY, *names])
    if name_vectors := [pretrained[name] for name in names if name in pretrained]:
        pretrained = pretrained | {name_entry: np.mean(name_vectors, 0)}
    return [UNKNOWN, name_entry, *(word for word in entries[1:] if word not in names)], pretrained


def _infer_missing_vectors(entries: Sequence[str], pretrained: WordVectors, model_config: ModelConfig) -> WordVectors:
    """Return vectors for the entries without a pretrained one, by a fuzzy lookup among those with one."""
    known_words = [word for word in entries[1:] if word in pretrained]
    if not known_words:
        return {}
    vectors = np.stack([pretrained[word] for word in known_words[:1] + known_words])  # Row 0 is a placeholder.
    missing_words = [word for word in entries if word not in pretrained]
    return _look_up_vectors(missing_words, EmbeddingTable([UNKNOWN, *known_words], vectors), model_config)


def _look_up_vectors(words: Sequence[str], table: EmbeddingTable, model_config: ModelConfig) -> WordVectors:
    """Return the vector that a model with `table` gives each of `words` that it does not map to unknown."""
    indices = tf.range(len(words))
    vocabulary = create_vocabulary(table.entries, model_config)
    token_ids = vocabulary(tf.constant(words, tf.string), indices, indices).ids.numpy()  # [words, subwords]
    return {word: table.vectors[ids[ids > 0]].mean(0) for word, ids in zip(words, token_ids, strict=False) if ids.any()}


def _initialize_vectors(entries: Sequence[str], pretrained: WordVectors, size: int, seed: int) -> np.ndarray:
    """Return [entries, size] vectors: pretrained, or else the mean of a compound's subwords, or else random."""
    rng = np.random.default_rng(seed)
    vectors = np.empty((len(entries), size), np.float32)
    for row, word in enumerate(entries):
        if word in pretrained:
            vectors[row] = pretrained[word]
            continue
        subwords = _split_compound(_QUOTE_REPLACEMENTS.get(word, word))
        subword_vectors = [pretrained[subword] for subword in subwords if subword in pretrained]
        vectors[row] = np.mean(subword_vectors, 0) if subword_vectors else rng.normal(0, _INITIAL_STDDEV, size)
    return vectors


def _split_compound(word: str) -> list[str]:
    return [subword for subword in re.split(SEPARATORS, word) if subword]
