"""Model initialization: random, from word vectors, from a pretrained encoder, or from a model to fine-tune."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sentiment_tf.config.schema import RunConfig
from sentiment_tf.data.label_scale import LabelScale
from sentiment_tf.data.labels import normalize_label
from sentiment_tf.errors import InputError, Setting
from sentiment_tf.layers.embedders import TABLE_KEY, quantize_int8
from sentiment_tf.logs import log
from sentiment_tf.model_format.assets import Assets, serialize_vocabulary
from sentiment_tf.models import transformer
from sentiment_tf.models.custom_cell import CellArgument, create_cell_factory
from sentiment_tf.models.network import Network
from sentiment_tf.models.parser import Parser
from sentiment_tf.models.serialization import dequantize_model, read_model
from sentiment_tf.models.spec import ModelSpec
from sentiment_tf.models.weights import WeightArrays, assign_weights, get_named_weights
from sentiment_tf.paths import resolve_model_directory
from sentiment_tf.training.dataset import TrainingData
from sentiment_tf.training.vocabulary import EmbeddingTable, build_embedding_table, extend_embedding_table
from sentiment_tf.trees.example import Example

type Model = Network | Parser

_MAX_FOREIGN_FRACTION = 0.02  # Of the training texts, for a fine-tuned model to keep `english_only`.
_RIDGE_PENALTY = 0.1


def initialize_model(config: RunConfig, data: TrainingData, unlabelled: Sequence[Example], cell: CellArgument) -> Model:
    """Return the model at step 0. `unlabelled` holds the distillation sentences, whose words may get embeddings."""
    model_config = config.model_config
    training_config = config.training_config
    if data.has_aspects:
        model_config = dataclasses.replace(model_config, aspect_head=True)
        if model_config.survival_prob < 1 and not data.head_only:
            raise InputError(
                t"{Setting('survival_prob')} below 1 would drop the tokens of aspects; "
                t"train on the aspects in a second run, with {Setting('init_from')}"
            )
    arrays: WeightArrays = {}
    assets: Assets = {}
    table = None
    if training_config.init_from:
        source_spec, stored_arrays = read_model(resolve_model_directory(training_config.init_from), cell)
        _, arrays = dequantize_model(source_spec, stored_arrays)
        assets = source_spec.assets
        if "head.kernel" in arrays and not data.only_aspects:
            arrays |= _initialize_head(source_spec, arrays, data)
        if TABLE_KEY in arrays and not data.only_aspects:
            source_table = EmbeddingTable(source_spec.load_vocabulary(), arrays[TABLE_KEY])
            table = extend_embedding_table(source_table, config, data, unlabelled)
        if model_config.english_only and _has_foreign_texts(data):
            log(t"Some training texts are not English, so the new model has {Setting('english_only', False)}")
            model_config = dataclasses.replace(model_config, english_only=False)
    elif model_config.model_type.is_pretrained:
        assets, arrays = transformer.load_pretrained_encoder(model_config.encoder)
    else:
        table = build_embedding_table(config, data, unlabelled)
    if table:
        size = table.vectors.shape[1]
        hidden_size = model_config.hidden_size or size
        model_config = dataclasses.replace(model_config, embedding_size=size, hidden_size=hidden_size)
        assets = serialize_vocabulary(table.entries)
        arrays[TABLE_KEY] = table.vectors
    if model_config.aspect_head and not (data.has_aspects or any(name.startswith("aspect_head.") for name in arrays)):
        raise InputError(
            t"{Setting('aspect_head', True)} needs aspects in {Setting('data')}, "
            t"or a model with an aspect head in {Setting('init_from')}"
        )
    cell_factory = create_cell_factory(model_config, cell)
    model = _build_model(ModelSpec(model_config, data.scale, assets, cell_factory=cell_factory))
    if table and model.embedder.simulate_quantization and not training_config.embedding_rate:
        # A resumed run reads a frozen table from the int8 weights, so an uninterrupted run starts from the same values.
        arrays[TABLE_KEY] = np.multiply(*quantize_int8(table.vectors))
    random_arrays = {name: weight.numpy() for name, weight in get_named_weights(model).items() if name not in arrays}
    assign_weights(model, random_arrays | arrays, training_config.init_from)
    return model


def restore_model(model_directory: Path, cell: CellArgument) -> Model:
    """Return an interrupted run's best model. Its vocabulary is the stored one, even if `vectors` has changed."""
    model_spec, arrays = dequantize_model(*read_model(model_directory, cell))
    model = _build_model(model_spec)
    assign_weights(model, arrays, model_directory)
    return model


def _build_model(model_spec: ModelSpec) -> Model:
    model_type = model_spec.model_config.model_type
    model = Parser(model_spec) if model_type.is_parser else Network(model_spec)
    # Naive Bayes's table of log-likelihoods is small and needs full precision.
    model.embedder.simulate_quantization = not model_type.is_count_based
    return model


def _has_foreign_texts(data: TrainingData) -> bool:
    return bool(np.mean(["error" in prediction for prediction in data.predict_sample()]) > _MAX_FOREIGN_FRACTION)


def _initialize_head(source_spec: ModelSpec, arrays: WeightArrays, data: TrainingData) -> WeightArrays:
    """Return a head for the data's classes. Each new class's logit is a linear mix of the source model's logits."""
    membership = _match_classes(source_spec.scale, data)
    mapping = membership / membership.sum(0)
    bias = np.log(membership.sum(0))
    if len(data.scale) < len(source_spec.scale):
        rows = [list(row.values()) for prediction in data.predict_sample() if (row := prediction["probabilities"])]
        if rows:
            mapping, bias = _fit_head_mapping(mapping, bias, membership, np.array(rows) + 1e-7)
    mapping /= source_spec.temperature
    return {"head.kernel": arrays["head.kernel"] @ mapping, "head.bias": arrays["head.bias"] @ mapping + bias}


def _match_classes(source_scale: LabelScale, data: TrainingData) -> np.ndarray:
    """Return boolean [source classes, new classes] matches: by name if unordered, else by position on the scale."""
    names = data.scale.names
    source_keys = list(map(normalize_label, source_scale.names))
    keys = list(map(normalize_label, names))
    if not source_scale.ordered and set(source_keys) == set(keys):
        return np.equal.outer(source_keys, keys)
    source_positions = (np.arange(len(source_scale)) + 0.5) / len(source_scale)
    positions = (np.array([data.sentiment_order.index(name) for name in names]) + 0.5) / len(names)
    max_distance = max(0.5 / len(names), 0.999 / len(source_scale))
    return np.abs(source_positions[:, None] - positions) < max_distance - 1e-9


def _fit_head_mapping(
    mapping: np.ndarray, bias: np.ndarray, membership: np.ndarray, probabilities: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Correct `mapping` and `bias` by ridge regression, so that a merged class gets its members' summed probability.

    `mapping` and `membership` are [source classes, new classes], `bias` is [new classes], and `probabilities` is the
    source model's [texts, source classes].
    """
    source_count = len(membership)
    centering = np.eye(source_count) - 1 / source_count  # Probabilities determine logits only up to a constant.
    logits = np.log(probabilities) @ centering
    targets = probabilities @ membership
    residuals = np.log(targets) - logits @ mapping - bias
    residuals -= residuals.mean(1, keepdims=True)
    inputs = np.pad(logits, [(0, 0), (0, 1)], constant_values=1)
    sample_weights = 1.02 - targets.max(1) / targets.sum(1)  # Higher near the decision boundary.
    weighted_inputs = inputs.T * sample_weights
    gram_matrix = weighted_inputs @ inputs + _RIDGE_PENALTY * np.eye(source_count + 1)
    correction = np.linalg.solve(gram_matrix, weighted_inputs @ residuals)
    return mapping + centering @ correction[:-1], bias + correction[-1]
