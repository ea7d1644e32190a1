"""The examples that a run trains and validates on, with all data sets on one label scale."""

import dataclasses
import functools
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from sentiment_tf import limits
from sentiment_tf.config.schema import RunConfig, TrainingConfig
from sentiment_tf.data import labels
from sentiment_tf.data.dataset_types import AspectDataset, Dataset, TextDataset, TreeDataset
from sentiment_tf.data.datasets import find_split_file, find_split_files, read_dataset
from sentiment_tf.data.label_mapping import map_labels
from sentiment_tf.data.label_scale import ASPECT_SCALE, ClassGroups, LabelScale
from sentiment_tf.data.splits import split_off_dev
from sentiment_tf.errors import InputError, Setting
from sentiment_tf.inference.predictor import Predictor
from sentiment_tf.inference.preprocessing import TextParser
from sentiment_tf.io.rows import RowCounter
from sentiment_tf.logs import log
from sentiment_tf.model_format.metadata import PARSER_DIRECTORY, read_model_metadata
from sentiment_tf.models.custom_cell import CellArgument
from sentiment_tf.paths import BUILT_IN_NAMES, BUNDLED_MODEL_DIRECTORY, resolve_model_directory
from sentiment_tf.predictions import Prediction
from sentiment_tf.training import parser_cache
from sentiment_tf.trees.example import BINARY_CLASSES, FINE_CLASSES, UNLABELLED, Example, to_binary

_MAX_SAMPLE_TEXTS = 500
_MAX_SAMPLE_TOKENS = 100
_MAX_SCORED_CLASSES = 3  # With more, the noise in mean scores swaps neighbours.


class DatasetSplits(NamedTuple):
    """One of the data sets in `--data`."""

    train: list[Example]
    dev: list[Example]
    groups: ClassGroups  # The model class indices of each label of this data set.
    has_aspects: bool = False
    is_exhaustively_annotated: bool = False


@dataclasses.dataclass(frozen=True)
class TrainingData:
    """Parsed data sets on the scale of the one with the most classes. The slow parts are memoized functions."""

    scale: LabelScale
    sentiment_order: tuple[str, ...]  # `scale.names` in the starting model's order. It only initializes the head.
    datasets: tuple[DatasetSplits, ...]
    has_trees: bool
    only_aspects: bool
    head_only: bool  # Whether only the aspect head of a trained model learns.
    load_parser: Callable[[], TextParser]
    load_evaluation_examples: Callable[[], list[Example]]  # Dev and test, which unlabelled text must not overlap.
    predict_sample: Callable[[], list[Prediction]]  # The starting model's predictions for some training texts.

    @property
    def has_aspects(self) -> bool:
        return any(dataset.has_aspects for dataset in self.datasets)

    @property
    def train_examples(self) -> list[Example]:
        return [example for dataset in self.datasets for example in dataset.train]

    @property
    def dev_examples(self) -> list[Example]:
        return [example for dataset in self.datasets for example in dataset.dev]


def resolve_parser_directory(training_config: TrainingConfig) -> Path:
    """Return `parser`, or else the parser of the model to fine-tune, which by default is the bundled one's."""
    if training_config.parser == BUILT_IN_NAMES["parser"]:
        return resolve_model_directory(training_config.init_from) / PARSER_DIRECTORY
    return Path(training_config.parser)


def load_training_data(
    config: RunConfig,
    sources: Sequence[object],
    cell: CellArgument,
    stored_scale: LabelScale | None = None,
) -> TrainingData:
    """Read, parse and split `sources`, each a path or data in memory.

    `stored_scale` is that of the run being resumed. It gives the order of the classes if they are the same ones.
    """
    data_config = config.data_config
    init_from = config.training_config.init_from
    start_directory = resolve_model_directory(init_from)
    start_scale = read_model_metadata(start_directory).scale if init_from else None
    split_files = [find_split_files(source) if isinstance(source, str) else {} for source in sources]
    datasets = [
        read_dataset(find_split_file(source, "train") if isinstance(source, str) else source, data_config)
        for source in sources
    ]
    raw_datasets = [dataset for dataset in datasets if not isinstance(dataset, TreeDataset)]
    if config.model_config.model_type.is_parser and raw_datasets:
        raise InputError(f"A parser learns from bracketed trees, and {raw_datasets[0].source} has none")
    has_trees = len(raw_datasets) < len(datasets)
    only_aspects = all(isinstance(dataset, AspectDataset) for dataset in datasets)
    load_start_model = functools.cache(lambda: Predictor.from_directory(start_directory, cell))

    @functools.cache
    def load_text_parser() -> TextParser:
        directory = resolve_parser_directory(config.training_config)
        return parser_cache.load_text_parser(directory, config.model_config.mend_text, config.model_config.text_rules)

    def load_scorer() -> labels.Scorer:
        is_ordered = not start_scale or start_scale.ordered
        return (load_start_model() if is_ordered else Predictor.from_directory(BUNDLED_MODEL_DIRECTORY)).predict_scores

    by_side = config.training_config.label_by_side or bool(start_scale and start_scale.by_side)
    primary_dataset = None
    if has_trees:
        # The papers score the most probable class, whatever the score.
        scale = LabelScale.from_names(FINE_CLASSES, by_side=by_side, follows_score=by_side)
    elif only_aspects:
        scale = start_scale or ASPECT_SCALE
    else:
        primary_dataset = max((dataset for dataset in datasets if isinstance(dataset, TextDataset)), key=_count_classes)
        names, is_ordered = find_classes(
            primary_dataset, data_config.classes, stored_scale, start_scale, load_scorer, data_config.ordered
        )
        scale = LabelScale.from_names(names, is_ordered, by_side)

    encoder = _ExampleEncoder(scale, primary_dataset, only_aspects and not start_scale, load_text_parser)
    dev_datasets = [read_dataset(files["dev"], data_config) if "dev" in files else None for files in split_files]
    splits = [encoder.encode_splits(*pair) for pair in zip(datasets, dev_datasets, strict=True)]
    dev_size = data_config.dev_fraction * sum(len(split.train) for split in splits)
    has_dev = any(dev_datasets) or dev_size >= data_config.min_dev_size
    for index, split in enumerate(splits):
        if has_dev and not dev_datasets[index]:
            train, dev = split_off_dev(split.train, data_config.dev_fraction, config.training_config.seed)
            splits[index] = split._replace(train=train, dev=dev)
    dev_examples = [example for split in splits for example in split.dev]

    sentiment_order = None if any(map(labels.is_number, scale.names)) else labels.sort_classes(scale.names)
    if not sentiment_order and primary_dataset and start_scale and len(scale) <= _MAX_SCORED_CLASSES:
        sentiment_order = labels.sort_classes_by_score(primary_dataset, scale.names, load_scorer())
    sentiment_order = sentiment_order or scale.names
    if data_config.task == "binary" and len(scale) != 2:
        splits = _convert_to_binary(splits, scale)
        sentiment_order = BINARY_CLASSES[:: -1 if sentiment_order[0] == scale.names[-1] else 1]
        scale = LabelScale.from_names(BINARY_CLASSES)
    for split, name in zip(splits, config.data, strict=True):
        if not split.train or (has_dev and not split.dev):
            raise InputError(f"{name or 'The data'} has too few different texts to train on some and hold others out")
        _log_split_sizes(split, scale, f"{Path(name).name or 'A table'}: " if len(splits) > 1 else "")

    @functools.cache
    def load_evaluation_examples() -> list[Example]:
        examples = list(dev_examples)
        for files in split_files:
            if "test" in files and (has_trees or config.training_config.unlabelled):
                test = read_dataset(files["test"], data_config, labelled=False)
                examples += (
                    test.examples if isinstance(test, TreeDataset) else load_text_parser().parse_texts(test.texts)
                )
        return examples

    @functools.cache
    def predict_sample() -> list[Prediction]:
        examples = [example for split in splits for example in split.train]
        sample = examples[:: len(examples) // _MAX_SAMPLE_TEXTS + 1]
        return load_start_model().predict([" ".join(example.tokens[:_MAX_SAMPLE_TOKENS]) for example in sample])

    return TrainingData(
        scale=scale,
        sentiment_order=sentiment_order,
        datasets=tuple(splits),
        has_trees=has_trees,
        only_aspects=only_aspects,
        head_only=only_aspects and bool(init_from),
        load_parser=load_text_parser,
        load_evaluation_examples=load_evaluation_examples,
        predict_sample=predict_sample,
    )


def find_classes(
    dataset: TextDataset,
    classes: Sequence[str],
    stored_scale: LabelScale | None,
    start_scale: LabelScale | None,
    load_scorer: Callable[[], labels.Scorer],
    ordered: bool = True,
) -> tuple[tuple[str, ...], bool]:
    """Return the class names from negative to positive, and whether they have an order at all."""
    if classes:
        return tuple(classes), ordered
    names = labels.collect_class_names(dataset)
    if not 2 <= len(names) <= min(limits.MAX_CLASSES, max(11, len(dataset.labels) // 2)):
        raise InputError(
            t"{dataset.source} has {len(names):,} different labels in {len(dataset.labels):,} rows, and training needs "
            t"2 to {limits.MAX_CLASSES} that repeat; if that is the wrong column, pass {Setting('label_column')}"
        )
    if not ordered:
        return names, False
    names_by_key = {labels.normalize_label(name): name for name in names}
    order = labels.sort_classes(names)
    for scale in (stored_scale, None if order else start_scale):
        if scale and sorted(keys := list(map(labels.normalize_label, scale.names))) == sorted(names_by_key):
            return tuple(names_by_key[key] for key in keys), scale.ordered
    if (
        not order
        and len(names) <= _MAX_SCORED_CLASSES
        and (order := labels.sort_classes_by_score(dataset, names, load_scorer()))
    ):
        log(t"The classes are ordered by their texts' sentiment; {Setting('classes')} sets another order")
    if not order:
        raise InputError(
            t"{dataset.source}: the labels {', '.join(map(repr, names[:12]))} have no known order; "
            t"list them, most negative first, in {Setting('classes')}, or pass {Setting('ordered', False)} for topics"
        )
    return order, True


@dataclasses.dataclass(frozen=True)
class _ExampleEncoder:
    """Turns data sets into parsed examples whose labels are class indices."""

    scale: LabelScale
    primary_dataset: TextDataset | None  # The data set whose classes are `scale`.
    labels_from_aspects: bool  # Whether a text takes its aspects' common polarity, since nothing else labels texts.
    load_parser: Callable[[], TextParser]

    def encode_splits(self, train: Dataset, dev: Dataset | None) -> DatasetSplits:
        """Return both as examples, with each label in `dev` meaning what it does in `train`."""
        groups = self.scale.get_identity_groups()
        train_labels: list[int] = []
        dev_labels: list[int] = []
        if isinstance(train, TextDataset) and train is not self.primary_dataset:
            _, groups, train_labels = map_labels(train, self.scale)
            if isinstance(dev, TextDataset):  # Alone, it may lack the labels that identify the rating scale.
                combined_dataset = TextDataset(
                    dev.source, train.line_numbers + dev.line_numbers, [], train.labels + dev.labels
                )
                _, dev_groups, dev_labels = map_labels(combined_dataset, self.scale)
                dev_labels = dev_labels[len(train_labels) :]
        else:
            train_labels = labels.encode_labels(train, self.scale.names) if isinstance(train, TextDataset) else []
            if isinstance(dev, TextDataset):
                _, dev_groups, dev_labels = map_labels(dev, self.scale)
        if isinstance(dev, TextDataset) and dev_groups != groups:
            raise InputError(f"{dev.source} has labels on another scale than its training file's")
        if isinstance(dev, TreeDataset) and len(groups) != len(FINE_CLASSES):
            raise InputError(f"The dev file has five-class trees, but the training file has {len(groups)} classes")
        splits = DatasetSplits(
            self._parse_dataset(train, train_labels), self._parse_dataset(dev, dev_labels) if dev else [], groups
        )
        if isinstance(train, AspectDataset):
            return splits._replace(has_aspects=True, is_exhaustively_annotated=train.is_exhaustively_annotated)
        return splits

    def _parse_dataset(self, dataset: Dataset, class_indices: Sequence[int]) -> list[Example]:
        if isinstance(dataset, TreeDataset):
            return dataset.examples
        aspects = dataset.aspects if isinstance(dataset, AspectDataset) else None
        if aspects is not None:
            polarities = [{aspect.label for aspect in text_aspects} for text_aspects in aspects]
            class_indices = [
                min(aspect_polarities) if self.labels_from_aspects and len(aspect_polarities) == 1 else UNLABELLED
                for aspect_polarities in polarities
            ]
        skipped_rows = RowCounter(dataset.source)
        examples = []
        parsed = self.load_parser().parse_texts(dataset.texts, aspects=aspects)
        for line_number, example, class_index in zip(dataset.line_numbers, parsed, class_indices, strict=True):
            if not example.tokens:
                skipped_rows.count_row("with no words", line_number)
            elif class_index == UNLABELLED and aspects is None:
                skipped_rows.count_row("with a neutral label, for which the model has no class", line_number)
            else:
                examples.append(example._replace(label=class_index))
        skipped_rows.log_counts()
        return examples


def _count_classes(dataset: TextDataset) -> int:
    return len(set(map(labels.normalize_label, set(dataset.labels))))


def _convert_to_binary(splits: Sequence[DatasetSplits], scale: LabelScale) -> list[DatasetSplits]:
    if len(scale) != len(FINE_CLASSES) or any(split.groups != scale.get_identity_groups() for split in splits):
        raise InputError(t"{Setting('task', 'binary')} needs two or five classes throughout; the data has {len(scale)}")
    binary_splits = [DatasetSplits(to_binary(split.train), to_binary(split.dev), ((0,), (1,))) for split in splits]
    sizes = [
        sum(len(split.train) + len(split.dev) for split in dataset_splits) for dataset_splits in (splits, binary_splits)
    ]
    log(t"{Setting('task', 'binary')}: skipped {sizes[0] - sizes[1]:,} rows with a neutral label")
    return binary_splits


def _log_split_sizes(split: DatasetSplits, scale: LabelScale, prefix: str) -> None:
    dev_size = (
        t" and {len(split.dev):,} for dev" if split.dev else t", too few for a dev set ({Setting('min_dev_size')})"
    )
    sizes = t"{prefix}{len(split.train):,} texts to train on{dev_size}"
    if split.has_aspects:
        aspect_count = sum(len(example.aspects) for example in split.train if example.aspects is not None)
        log(t"{sizes}, with {aspect_count:,} aspects to learn from")
    else:
        counts = Counter(example.label for example in split.train)
        names = [" or ".join(scale.names[index] for index in group) for group in split.groups]
        class_sizes = ", ".join(f"{name} ({counts[index]:,})" for index, name in enumerate(names))
        log(t"{sizes}. Classes, in order: {class_sizes}")
