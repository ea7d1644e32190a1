"""The last stage: trains the tree network on the text targets, and then its aspect head on the aspect targets."""

import itertools
from pathlib import Path
from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf

from sentiment_tf.config.schema import RunConfig
from sentiment_tf.data.dataset_types import AspectLabel
from sentiment_tf.data.label_scale import LabelScale
from sentiment_tf.data.word_vectors import load_vectors
from sentiment_tf.inference.preprocessing import TextParser
from sentiment_tf.model_format import metadata
from sentiment_tf.models.network import Network
from sentiment_tf.models.serialization import copy_model, dequantize_model, read_model, write_model
from sentiment_tf.models.weights import assign_weights
from sentiment_tf.ops.batch import Corpus
from sentiment_tf.ops.spans import CPU_DEVICE, find_root_indices
from sentiment_tf.training.dataset import DatasetSplits, TrainingData
from sentiment_tf.training.initialization import initialize_model
from sentiment_tf.training.loop import TrainingLoop
from sentiment_tf.training.parser_cache import load_text_parser
from sentiment_tf.training.targets import RaggedTargets, Targets
from sentiment_tf.training.tasks import SentimentTask
from sentiment_tf.training.tensorboard import TensorBoardWriter
from sentiment_tf.trees.example import FINE_CLASSES, UNLABELLED, Example
from tools.bundled_model import targets, vocabulary
from tools.bundled_model.parsing import ParsedRows, list_student_files, read_parsed_rows
from tools.bundled_model.sources import CLASS_COUNT, find_class_groups, get_source, list_files, read_rows

SCALE = LabelScale.from_names(FINE_CLASSES, by_side=True)
SETTINGS = {
    "model": "tree_gru",
    "hidden_size": 192,
    "context_size": 64,
    "attention": True,
    "attention_size": 32,
    "embedder": "pieces",
    "pooler": "attention",
    "english_only": True,
    "text_rules": True,
    "least_count": 40,
    "optimizer": "adam",
    "learning_rate": 0.004,
    "embedding_rate": 0.8,
    "schedule": "linear",
    "l2": 0.0,
    "dropout": 0.1,
    "word_dropout": 0.03,
    "clip_norm": 5.0,
    "epochs": 1,  # `StudentOptions` scales each row's repeats instead, which allows a fraction of an epoch.
    "evals_per_epoch": 2,
    "best_by": "loss",
}
ASPECT_SETTINGS = {"learning_rate": 0.0008, "root_weight": 1.5, "evals_per_epoch": 1}
_MAX_VECTOR_WORDS = 55_000
_MAX_DEV_CHARACTERS = 150_000  # For each corpus.
_MAX_ASPECT_ROW_TOKENS = 60  # The head's GRU takes a step for each token of a batch's longest sentence.
_GOLD_ASPECT_REPEATS = 3.0
_NO_ASPECT_REPEATS = 0.3  # For a row in which the teacher found no aspect.


class StudentOptions(NamedTuple):
    vectors: str
    epochs: float
    aspect_epochs: float
    batch_size: int


def _load_dev_set(path: Path, parser: TextParser) -> DatasetSplits:
    all_rows = read_rows(path)
    lengths = itertools.accumulate(len(row["text"]) for row in all_rows)
    rows = [row for row, length in zip(all_rows, lengths, strict=True) if length <= _MAX_DEV_CHARACTERS]
    texts = [row["text"] for row in rows]
    if "aspects" in rows[0]:
        aspects = [[AspectLabel(aspect[0], aspect[1], aspect[2]) for aspect in row["aspects"]] for row in rows]
        examples = parser.parse_texts(texts, aspects=aspects)
        return DatasetSplits([], examples, SCALE.get_identity_groups(), True, get_source(path).has_all_aspects)
    groups = find_class_groups(rows)
    examples = [
        example._replace(label=groups.index(tuple(row["classes"])))
        for example, row in zip(parser.parse_texts(texts), rows, strict=True)
        if example.tokens
    ]
    return DatasetSplits([], examples, groups)


def _compute_offsets(counts: np.ndarray) -> np.ndarray:
    """Return the `[rows + 1]` cumulative sums of `[rows]` counts, starting at 0."""
    return np.cumsum(np.pad(counts, (1, 0)), dtype=np.int32)


def _build_ragged_targets(row_counts: np.ndarray, values: np.ndarray) -> RaggedTargets:
    """Return the targets for `[texts]` row counts and their concatenated `[rows, classes]` values."""
    row_starts = (_compute_offsets(row_counts)[:-1] + 1) * (row_counts > 0)
    return RaggedTargets(tf.constant(row_starts), tf.constant(np.pad(values, [(1, 0), (0, 0)])))


class StudentTrainer:
    """Holds every parsed row in memory, and trains on them with the package's task and loop."""

    def __init__(self, work_directory: Path, parser_directory: Path, options: StudentOptions) -> None:
        self.options = options
        self._work_directory = work_directory
        self._parser_directory = parser_directory
        self._paths = list_student_files(work_directory)
        self._trees = [read_parsed_rows(path) for path in self._paths]
        self._token_counts = np.concatenate([trees.token_counts for trees in self._trees])
        self._node_counts = np.concatenate([trees.node_counts for trees in self._trees])
        source_repeats = [get_source(path).repeats for path in self._paths]
        self._repeats = self._broadcast_to_rows(source_repeats) * (self._token_counts > 0)
        parser = load_text_parser(parser_directory)
        self._dev_sets = [_load_dev_set(path, parser) for path in list_files(work_directory, "dev")]
        self._config = self._build_config()
        self.model = self._initialize_model()
        self._corpus = self._build_corpus()

    def _broadcast_to_rows(self, file_values: list[float]) -> np.ndarray:
        return np.repeat(file_values, [len(trees.token_counts) for trees in self._trees])

    def _build_config(self) -> RunConfig:
        vectors_path = self._work_directory / "vectors.txt"
        names_path = self._work_directory / "names.txt"
        if not names_path.exists():
            vectors = load_vectors(self.options.vectors)
            vectors_path.write_text(vocabulary.format_initial_vectors(vectors, _MAX_VECTOR_WORDS), encoding="utf-8")
            paths = [path for path in self._paths if "reviews" in path.name or "tweets" in path.name]
            paths += [path for path in self._paths if path.name.startswith("pool")][:4]
            names = vocabulary.find_proper_names((row["text"] for path in paths for row in read_rows(path)), vectors)
            names_path.write_text("\n".join(names), encoding="utf-8")
        file_settings = {"vectors": str(vectors_path), "names": str(names_path), "batch_size": self.options.batch_size}
        return RunConfig.from_dict((), SETTINGS | file_settings)

    def _build_data(self, for_aspects: bool, head_only: bool) -> TrainingData:
        dev_sets = tuple(dev_set for dev_set in self._dev_sets if dev_set.has_aspects == for_aspects)
        return TrainingData(
            scale=SCALE,
            sentiment_order=SCALE.names,
            datasets=dev_sets,
            has_trees=True,
            only_aspects=False,
            head_only=head_only,
            load_parser=lambda: load_text_parser(self._parser_directory),
            load_evaluation_examples=list,
            predict_sample=list,
        )

    def _initialize_model(self) -> Network:
        def join_tokens(trees: ParsedRows) -> Example:  # The vocabulary needs only the counts of the tokens.
            tokens = np.array(trees.decode_unique_tokens(), object)[trees.inverse_indices].tolist()
            return Example(tokens, np.zeros((0, 2), np.int32), np.zeros(0, np.int8), UNLABELLED)

        keras.utils.set_random_seed(self._config.training_config.seed)
        data = self._build_data(for_aspects=True, head_only=False)
        model = initialize_model(self._config, data, list(map(join_tokens, self._trees)), None)
        assert isinstance(model, Network)
        return model

    def _build_corpus(self) -> Corpus:
        token_index: dict[str, int] = {}
        inverse_indices = []
        for trees in self._trees:
            indices = [token_index.setdefault(token, len(token_index)) for token in trees.decode_unique_tokens()]
            inverse_indices.append(np.array(indices, np.int32)[trees.inverse_indices])
        word_offsets = _compute_offsets(self._token_counts)
        spans = np.concatenate([trees.spans for trees in self._trees])
        with tf.device(CPU_DEVICE):
            absolute_spans = spans + np.repeat(word_offsets[:-1], self._node_counts)[:, None]
            sentence_starts = tf.gather(absolute_spans[:, 0], find_root_indices(absolute_spans))
            token_ids = self.model.embedder.lookup_tokens(
                tf.constant(list(token_index)), tf.constant(np.concatenate(inverse_indices)), sentence_starts
            )
            offset_tensors = map(tf.constant, (word_offsets, spans, _compute_offsets(self._node_counts)))
            return Corpus(token_ids.ids, token_ids.inverse_indices, *offset_tensors)

    def build_text_task(self) -> SentimentTask:
        phrase_targets = targets.read_phrase_targets(self._work_directory)
        file_targets = (
            targets.build_text_targets(path, trees, phrase_targets)
            for path, trees in zip(self._paths, self._trees, strict=True)
        )
        arrays = targets.TextTargets(*map(np.concatenate, zip(*file_targets, strict=True)))
        with tf.device(CPU_DEVICE):
            text_targets = Targets(
                label_weights=tf.constant(arrays.label_weights),
                soft_targets=tf.constant(arrays.soft_targets),
                logit_adjustments=tf.constant(arrays.logit_adjustments),
                phrases=_build_ragged_targets(self._node_counts * arrays.has_phrases, arrays.phrases),
                tags=RaggedTargets.from_arrays([None], 3),
                aspect_offsets=tf.zeros([1], tf.int32),
                aspect_spans=tf.zeros([0, 4], tf.int32),
                polarities=tf.zeros([0, 3]),
            )
        data = self._build_data(for_aspects=False, head_only=False)
        repeats = self._repeats * self.options.epochs
        return SentimentTask(self.model, self._corpus, repeats, text_targets, data, self._config.training_config)

    def build_aspect_task(self) -> SentimentTask:
        file_targets = map(targets.build_aspect_targets, self._paths, self._trees, strict=True)
        arrays = targets.AspectTargets(*map(np.concatenate, zip(*file_targets, strict=True)))
        with tf.device(CPU_DEVICE):
            no_text_targets = tf.zeros([0, CLASS_COUNT])
            aspect_targets = Targets(
                label_weights=no_text_targets,
                soft_targets=no_text_targets,
                logit_adjustments=no_text_targets,
                phrases=RaggedTargets.from_arrays([None], CLASS_COUNT),
                tags=_build_ragged_targets(self._token_counts, arrays.tags),
                aspect_offsets=tf.constant(_compute_offsets(arrays.aspect_counts)),
                aspect_spans=tf.constant(arrays.spans, tf.int32),
                polarities=tf.constant(arrays.polarities),
            )
        is_gold = self._broadcast_to_rows([path.name.startswith("aspect") for path in self._paths])
        teacher_repeats = np.where(arrays.aspect_counts, 1, _NO_ASPECT_REPEATS) * np.minimum(self._repeats, 1)
        teacher_repeats *= arrays.is_labelled & (self._token_counts <= _MAX_ASPECT_ROW_TOKENS)
        repeats = np.where(is_gold, _GOLD_ASPECT_REPEATS * self._repeats, teacher_repeats) * self.options.aspect_epochs
        training_config = self._config.replace_values(**ASPECT_SETTINGS).training_config
        data = self._build_data(for_aspects=True, head_only=True)
        return SentimentTask(self.model, self._corpus, repeats, aspect_targets, data, training_config)

    def run_task(self, task: SentimentTask, model_directory: Path) -> None:
        """Train or resume `task`, and leave the weights that are best on dev in the model and in the directory."""
        if not (model_directory / metadata.STATE_FILE).exists():
            write_model(self.model, model_directory)
            copy_model(self._parser_directory, model_directory / metadata.PARSER_DIRECTORY)
        with TensorBoardWriter(model_directory / metadata.LOG_DIRECTORY, self._config, SCALE.names) as writer:
            TrainingLoop(task, model_directory, writer).run_training(lambda: False)
        assign_weights(self.model, dequantize_model(*read_model(model_directory))[1], model_directory)


def run_student_stage(work_directory: Path, parser_directory: Path, options: StudentOptions) -> Path:
    """Return the directory of the finished model."""
    trainer = StudentTrainer(work_directory, parser_directory, options)
    text_task = trainer.build_text_task()
    trainer.run_task(text_task, work_directory / "student")
    temperature = text_task.fit_temperature()
    model_directory = work_directory / "student_with_aspects"
    trainer.run_task(trainer.build_aspect_task(), model_directory)
    metadata.set_temperature(model_directory, temperature)
    return model_directory
