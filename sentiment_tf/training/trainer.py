"""A training run: loads the data, initializes or restores the model, runs the loop and finalizes the directory."""

import contextlib
import math
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import tensorflow as tf

from sentiment_tf.config.schema import RunConfig, TrainingConfig
from sentiment_tf.data.splits import compute_checksum, extract_unique_phrases, strip_phrases
from sentiment_tf.errors import InputError, Setting
from sentiment_tf.inference.preprocessing import encode_corpus
from sentiment_tf.layers.embedders import TABLE_KEY
from sentiment_tf.logs import log
from sentiment_tf.model_format import metadata
from sentiment_tf.model_format.assets import write_assets
from sentiment_tf.models.custom_cell import CellArgument
from sentiment_tf.models.parser import Parser
from sentiment_tf.models.serialization import copy_model, dequantize_model, read_model, read_parser
from sentiment_tf.models.weights import assign_weights
from sentiment_tf.ops.batch import Corpus
from sentiment_tf.paths import resolve_model_directory
from sentiment_tf.runtime import configure_malloc
from sentiment_tf.training import run_directory
from sentiment_tf.training.best_model import BestModelTracker
from sentiment_tf.training.checkpoint import TrainingState
from sentiment_tf.training.dataset import DatasetSplits, TrainingData, load_training_data, resolve_parser_directory
from sentiment_tf.training.distillation import Distillation
from sentiment_tf.training.initialization import Model, initialize_model, restore_model
from sentiment_tf.training.loop import TrainingLoop
from sentiment_tf.training.naive_bayes import fit_naive_bayes
from sentiment_tf.training.sampler import count_steps_per_epoch
from sentiment_tf.training.seeding import use_seed
from sentiment_tf.training.targets import build_targets
from sentiment_tf.training.tasks import ParsingTask, SentimentTask, Task
from sentiment_tf.training.tensorboard import TensorBoardWriter

# A context manager around the training loop. It yields a function that returns whether to save and stop.
type InterruptScope = Callable[[], contextlib.AbstractContextManager[Callable[[], bool]]]

_CHANCE_Z_SCORE = 2.0  # The standard errors by which dev accuracy must be below chance for a warning.


def train_model(
    config: RunConfig,
    sources: Sequence[object],
    model_directory: Path,
    cell: CellArgument = None,
    strategy_name: str = "default",
    interrupt_scope: InterruptScope = lambda: contextlib.nullcontext(lambda: False),
) -> bool:
    """Train into `model_directory`, or resume the run in it. Return whether this process is the chief, which writes.

    `sources` has a path or an in-memory table for each data set. An interrupted run raises KeyboardInterrupt.
    """
    strategy = _create_strategy(strategy_name)
    is_multi_worker = isinstance(strategy, tf.distribute.MultiWorkerMirroredStrategy)
    is_chief = not is_multi_worker or strategy.extended.should_checkpoint
    configure_malloc()
    if is_chief:
        run_directory.check_run_compatible(model_directory, config)
    config = run_directory.get_resume_config(model_directory, config)
    data = _load_data(config, sources, model_directory, cell)
    distillation = Distillation(config, data, cell)
    data_checksum = compute_checksum(data.train_examples + data.dev_examples + distillation.sentences)

    with contextlib.ExitStack() as stack:
        stack.enter_context(_translate_tensorflow_errors(model_directory))
        if is_chief:
            stack.enter_context(run_directory.lock_directory(model_directory))
            run_directory.check_run_compatible(model_directory, config)  # Another run may have started meanwhile.
            run_directory.check_data_unchanged(model_directory, data_checksum, data.scale.names)
        if run_directory.has_completed_epochs(model_directory, config):
            return is_chief
        is_resuming = (model_directory / metadata.STATE_FILE).exists()
        with strategy.scope(), use_seed(config.training_config.seed):
            if is_resuming:
                model = restore_model(model_directory, cell)
            else:
                model = initialize_model(config, data, distillation.sentences, cell)
        writer = None
        if is_chief:
            run_directory.mark_unfinished(model_directory)
            _initialize_directory(model_directory, model, config, data_checksum, is_resuming)
            log_directory = model_directory / metadata.LOG_DIRECTORY
            writer = stack.enter_context(TensorBoardWriter(log_directory, config, data.scale.names))
        task = _build_task(model, config, data, distillation)
        del distillation  # Frees the teachers and the unlabelled examples.
        with strategy.scope():
            tracker = _run_task(task, model_directory, writer, interrupt_scope)
        if writer:
            _finalize_run(task, model_directory, writer, cell, data.head_only)
            tracker.write_metrics(finished=True)
            _log_warnings(tracker.state, data)
    return is_chief


def _create_strategy(name: str) -> tf.distribute.Strategy:
    match name:
        case "default":
            return tf.distribute.get_strategy()
        case "mirrored":
            devices = tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU")
            return tf.distribute.MirroredStrategy(devices)
        case "multi_worker":
            if "TF_CONFIG" not in os.environ:
                raise InputError(t"{Setting('strategy', name)} needs the TF_CONFIG environment variable")
            return tf.distribute.MultiWorkerMirroredStrategy()
    raise InputError(t"{Setting('strategy')} must be one of default, mirrored, multi_worker; got {name!r}")


def _load_data(config: RunConfig, sources: Sequence[object], model_directory: Path, cell: CellArgument) -> TrainingData:
    """Load the data. An existing run's own class order and parser apply, so that unchanged files keep its checksum."""
    stored_scale = None
    if (model_directory / metadata.WEIGHTS_FILE).exists():
        stored_scale = metadata.read_model_metadata(model_directory).scale
        if (model_directory / metadata.PARSER_DIRECTORY).is_dir():
            config = config.replace_values(parser=model_directory / metadata.PARSER_DIRECTORY)
    if not config.model_config.model_type.is_parser:
        read_parser(resolve_parser_directory(config.training_config))  # Reject an invalid parser before training.
    return load_training_data(config, sources, cell, stored_scale)


@contextlib.contextmanager
def _translate_tensorflow_errors(model_directory: Path) -> Iterator[None]:
    errors = tf.errors
    try:
        yield
    except (errors.UnavailableError, errors.AbortedError) as error:
        raise InputError("Lost the connection to another worker; restart all workers to resume") from error
    except (errors.ResourceExhaustedError, errors.PermissionDeniedError, errors.FailedPreconditionError) as error:
        # TensorFlow writes the TensorBoard files, and raises these for a full or read-only disk.
        raise InputError(f"Training into {model_directory} stopped: {error.message.strip().splitlines()[0]}") from error


def _initialize_directory(
    model_directory: Path, model: Model, config: RunConfig, data_checksum: int, is_resuming: bool
) -> None:
    """Write the metadata, assets and parser, so that the directory is a valid model as soon as it has weights."""
    model_spec = model.model_spec
    run_metadata = metadata.RunMetadata(config.replace_values(**vars(model_spec.model_config)), data_checksum)
    model_metadata = metadata.ModelMetadata(model_spec.model_config, model_spec.scale)
    if is_resuming:
        temperature = metadata.read_model_metadata(model_directory).temperature
        metadata.write_run_metadata(model_directory, run_metadata)  # First: formats 1 and 2 keep it in `model.json`.
        metadata.write_model_metadata(model_directory, model_metadata._replace(temperature=temperature))
        return
    (model_directory / metadata.WEIGHTS_FILE).unlink(missing_ok=True)  # From a run killed before its first checkpoint.
    metadata.write_model_metadata(model_directory, model_metadata)
    metadata.write_run_metadata(model_directory, run_metadata)
    write_assets(model_directory, model_spec.assets)
    if not isinstance(model, Parser):
        copy_model(resolve_parser_directory(config.training_config), model_directory / metadata.PARSER_DIRECTORY)


def _build_task(model: Model, config: RunConfig, data: TrainingData, distillation: Distillation) -> Task:
    training_config = config.training_config
    datasets = list(data.datasets)
    if isinstance(model, Parser):
        corpus = encode_corpus(data.train_examples, model.embedder)
        repeats = _compute_repeats(corpus, datasets, training_config)
        return ParsingTask(model, corpus, repeats, data.dev_examples, training_config)
    if config.model_config.model_type.uses_trees:
        soft_targets = distillation.compute_soft_targets()
    else:
        flatten_trees = extract_unique_phrases if training_config.phrases else strip_phrases
        datasets = [dataset._replace(train=flatten_trees(dataset.train)) for dataset in datasets]
        soft_targets = [None] * sum(len(dataset.train) for dataset in datasets)
    all_datasets = [*datasets, DatasetSplits(distillation.sentences, [], data.scale.get_identity_groups())]
    corpus = encode_corpus([example for dataset in all_datasets for example in dataset.train], model.embedder)
    repeats = _compute_repeats(corpus, datasets, training_config)
    targets = build_targets(all_datasets, soft_targets, data.scale, training_config, data.has_aspects)
    return SentimentTask(model, corpus, repeats, targets, data, training_config)


def _compute_repeats(corpus: Corpus, datasets: Sequence[DatasetSplits], training_config: TrainingConfig) -> np.ndarray:
    """Return how often an epoch samples each example of `corpus`: those of `datasets`, then any unlabelled ones."""
    lengths = np.diff(corpus.word_offsets)
    dataset_repeats = training_config.broadcast_to_datasets("data_repeats", len(datasets))
    repeats = np.repeat(dataset_repeats, [len(dataset.train) for dataset in datasets])
    repeats = np.pad(repeats, (0, len(lengths) - len(repeats)), constant_values=1)
    step_count = count_steps_per_epoch(lengths, repeats, training_config.batch_size)
    if (pass_count := round(training_config.min_epoch_steps / step_count)) <= 1:
        return repeats
    log(t"Each epoch makes {pass_count} passes over this small data set ({Setting('min_epoch_steps')})")
    return repeats * pass_count


def _run_task(
    task: Task, model_directory: Path, writer: TensorBoardWriter | None, interrupt_scope: InterruptScope
) -> BestModelTracker:
    if task.model.model_spec.model_config.model_type.is_count_based:
        fit_naive_bayes(task)
        tracker = BestModelTracker(task, model_directory, TrainingState(), 1, writer)
        tracker.run_validation({})
        return tracker
    loop = TrainingLoop(task, model_directory, writer)
    strategy = tf.distribute.get_strategy()
    if strategy.num_replicas_in_sync > 1:
        steps = strategy.gather(strategy.run(lambda: tf.constant([loop.state.step], tf.int64)), axis=0).numpy()
        if steps.min() != steps.max():
            raise InputError(
                t"Workers restored steps {steps.min()} and {steps.max()}; all must read the same {Setting('model_dir')}"
            )
    with interrupt_scope() as should_stop:
        loop.run_training(should_stop)
    return loop.tracker


def _finalize_run(
    task: Task, model_directory: Path, writer: TensorBoardWriter, cell: CellArgument, head_only: bool
) -> None:
    """Write the best model's most frequent embeddings for the projector, and set its temperature."""
    model_spec, best_weights = dequantize_model(*read_model(model_directory, cell))
    if TABLE_KEY in best_weights:
        token_counts = np.bincount(task.corpus.inverse_indices, minlength=len(task.corpus.ids))
        row_counts = np.bincount(task.corpus.ids.numpy()[:, 0], token_counts)
        frequent_rows = [row for row in np.argsort(-row_counts, kind="stable").tolist() if row and row_counts[row]]
        writer.write_embeddings(model_spec.load_vocabulary(), best_weights[TABLE_KEY], frequent_rows)
    temperature = 1.0
    if head_only:
        temperature = metadata.read_model_metadata(resolve_model_directory(task.training_config.init_from)).temperature
    elif task.training_config.calibrate and isinstance(task, SentimentTask):
        assign_weights(task.model, best_weights, model_directory)
        temperature = task.fit_temperature()
    metadata.set_temperature(model_directory, temperature)


def _log_warnings(state: TrainingState, data: TrainingData) -> None:
    if state.step and not state.best_step:
        log("No epoch scored better on dev than the starting model, so the starting model is kept")
    if len(data.datasets) == 1 and not data.only_aspects and (dev_size := len(data.dev_examples)):
        chance_accuracy = 1 / len(data.scale)
        standard_error = math.sqrt(chance_accuracy * (1 - chance_accuracy) / dev_size)
        if state.best_dev_score < chance_accuracy - _CHANCE_Z_SCORE * standard_error:
            log(f"Warning: dev accuracy is {state.best_dev_score:.0%}, below chance; check the labels and the columns")
