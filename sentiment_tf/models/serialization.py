"""Reading models from model directories, and writing them."""

import dataclasses
import shutil
from pathlib import Path

import numpy as np

from sentiment_tf.errors import InputError, Setting
from sentiment_tf.io.arrays import read_arrays, write_arrays
from sentiment_tf.layers.embedders import SCALES_KEY, TABLE_KEY
from sentiment_tf.model_format import metadata, migration
from sentiment_tf.model_format.assets import read_assets, write_assets
from sentiment_tf.models.custom_cell import CellArgument, create_cell_factory
from sentiment_tf.models.network import Network
from sentiment_tf.models.parser import Parser
from sentiment_tf.models.spec import ModelSpec
from sentiment_tf.models.weights import WeightArrays, assign_weights, get_weight_arrays


def read_model(directory: Path, cell: CellArgument = None) -> tuple[ModelSpec, WeightArrays]:
    """Return the spec and the weights of the model in `directory`, without its parser."""
    model_config, scale, temperature = metadata.read_model_metadata(directory)
    cell_factory = create_cell_factory(model_config, cell)
    if not (directory / metadata.WEIGHTS_FILE).exists():
        raise InputError(f"{directory} has no {metadata.WEIGHTS_FILE} yet; run its train command again to resume")
    arrays = migration.migrate_weights(read_arrays(directory / metadata.WEIGHTS_FILE))
    is_quantized = SCALES_KEY in arrays
    return ModelSpec(model_config, scale, read_assets(directory), is_quantized, temperature, cell_factory), arrays


def dequantize_model(model_spec: ModelSpec, arrays: WeightArrays) -> tuple[ModelSpec, WeightArrays]:
    """Return a stored model in trainable form: a float32 embedding table and a temperature of 1."""
    if model_spec.is_quantized:
        arrays = dict(arrays)
        arrays[TABLE_KEY] = arrays[TABLE_KEY] * arrays.pop(SCALES_KEY).astype(np.float32)
    return dataclasses.replace(model_spec, is_quantized=False, temperature=1.0), arrays


def check_sentiment_model(directory: Path) -> None:
    """Raise InputError if `directory` holds a parser."""
    if metadata.read_model_metadata(directory).model_config.model_type.is_parser:
        raise InputError(t"{directory} holds a parser, not a sentiment model; pass it to train as {Setting('parser')}")


def load_network(directory: Path, cell: CellArgument = None) -> Network:
    """Return the sentiment model in `directory`, without its parser."""
    check_sentiment_model(directory)
    model_spec, arrays = read_model(directory, cell)
    network = Network(model_spec)
    assign_weights(network, arrays, directory / metadata.WEIGHTS_FILE)
    return network


def read_parser(directory: Path) -> tuple[ModelSpec, WeightArrays]:
    model_config = metadata.read_model_metadata(directory).model_config
    if not model_config.model_type.is_parser:
        raise InputError(f"{directory} holds a {model_config.model} model, not a parser")
    return read_model(directory)


def load_parser(directory: Path) -> Parser:
    model_spec, arrays = read_parser(directory)
    parser = Parser(model_spec)
    assign_weights(parser, arrays, directory / metadata.WEIGHTS_FILE)
    return parser


def write_model(model: Network | Parser, directory: Path) -> None:
    """Write the metadata, assets and weights of `model`, without its parser."""
    directory.mkdir(parents=True, exist_ok=True)
    model_spec = model.model_spec
    model_metadata = metadata.ModelMetadata(model_spec.model_config, model_spec.scale, model_spec.temperature)
    metadata.write_model_metadata(directory, model_metadata)
    write_assets(directory, model_spec.assets)
    write_weights(model, directory)


def write_weights(model: Network | Parser, directory: Path) -> None:
    write_arrays(directory / metadata.WEIGHTS_FILE, get_weight_arrays(model))


def copy_model(source_directory: Path, target_directory: Path) -> None:
    """Copy the files that prediction needs, and omit those of training, which hold the paths of the data."""
    ignore = shutil.ignore_patterns(
        metadata.STATE_FILE, metadata.LOG_DIRECTORY, metadata.RUN_FILE, metadata.FLAGFILE, metadata.METRICS_FILE, ".*"
    )
    shutil.copytree(
        source_directory, target_directory, ignore=ignore, copy_function=shutil.copyfile, dirs_exist_ok=True
    )
