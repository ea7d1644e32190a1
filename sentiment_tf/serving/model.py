"""The model that `sentiment_tf.load` and `sentiment_tf.train` return."""

import dataclasses
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import keras
import numpy as np
import tensorflow as tf

from sentiment_tf.config.schema import DataConfig
from sentiment_tf.errors import InputError
from sentiment_tf.evaluation import evaluator
from sentiment_tf.export.writer import write_export
from sentiment_tf.inference.base_predictor import Spans, is_nltk_tree
from sentiment_tf.inference.decoding import get_treebank_labels, to_brackets
from sentiment_tf.inference.graph import InferencePipeline, predict_texts
from sentiment_tf.inference.predictor import Predictor, locate_terms
from sentiment_tf.io.dataframes import extract_texts, iterate_rows
from sentiment_tf.layers.tree_cells import TreeCell
from sentiment_tf.model_format import metadata, migration
from sentiment_tf.models.network import Network
from sentiment_tf.models.parser import Parser
from sentiment_tf.models.serialization import check_sentiment_model, read_model, read_parser, write_model
from sentiment_tf.models.spec import ModelSpec
from sentiment_tf.models.weights import WeightArrays, assign_weights, get_weight_arrays
from sentiment_tf.predictions import Prediction
from sentiment_tf.runtime import ForkedProcessModel, check_fork_safety, disable_forkserver_preload, is_unsafe_fork
from sentiment_tf.serving.legacy_pickles import create_legacy_restorer
from sentiment_tf.summary import extract_mentions, summarize
from sentiment_tf.summary.categories import CategorySource
from sentiment_tf.summary.schema import Summary

if TYPE_CHECKING:
    import nltk

_KERAS_INPUT_TYPES = (tf.Tensor, tf.data.Dataset, keras.utils.PyDataset)


@keras.saving.register_keras_serializable("sentiment_tf")
class SentimentModel(Network):
    """A network with its parser. Its methods are thread-safe.

    As a Keras layer it maps `[batch]` strings to `[batch, classes]` probabilities.
    """

    def __init__(self, model_spec: ModelSpec, **kwargs: Any) -> None:
        check_fork_safety()
        disable_forkserver_preload()
        super().__init__(model_spec, **kwargs)
        assert model_spec.parser
        self.parser = Parser(model_spec.parser)
        self.parser.trainable = False
        self.predictor = Predictor(InferencePipeline.from_models(self, self.parser))

    @classmethod
    def from_directory(
        cls, directory: Path, cell: str | type[TreeCell] | TreeCell | None = None, english_only: bool = True
    ) -> SentimentModel:
        """Load a model directory. `english_only=False` turns off the model's language check, if it has one."""
        check_sentiment_model(directory)
        model_spec, arrays = read_model(directory, cell)
        parser_spec, parser_arrays = read_parser(directory / metadata.PARSER_DIRECTORY)
        config = model_spec.model_config
        config = dataclasses.replace(config, english_only=config.english_only and english_only)
        model_spec = dataclasses.replace(model_spec, model_config=config, parser=parser_spec)
        return _build_model(model_spec, arrays, parser_arrays, directory)

    @property
    def classes(self) -> tuple[str, ...]:
        """The class names, most negative first."""
        return self.scale.names

    @property
    def has_aspects(self) -> bool:
        return self.predictor.has_aspects

    def predict(self, texts: Any = None, text_column: str = "", **keras_options: Any) -> Any:
        """Return a `Prediction` for each string or `nltk.Tree`, in order. An invalid item's has an `error`.

        For a tensor or a dataset, or a NumPy array with `keras_options`, this is `keras.Model.predict`, which returns
        `[texts, classes]` probabilities. For other inputs, `batch_size` and `verbose` have no effect.
        """
        texts = keras_options.pop("x", texts)
        if isinstance(texts, np.ndarray) and keras_options:
            texts = tf.constant(texts, tf.string)
        if isinstance(texts, _KERAS_INPUT_TYPES):
            return super().predict(texts, **keras_options)
        if unknown_names := keras_options.keys() - {"batch_size", "verbose"}:
            raise TypeError(f"predict() got an unexpected keyword argument {min(unknown_names)!r}")
        return self.predictor.predict(_coerce_inputs(texts, text_column))

    def explain(self, texts: Any, text_column: str = "") -> list[Prediction]:
        """Return `predict`'s records with any `aspects`, and with each sentence's `weight` and `phrases`."""
        return self.predictor.predict(
            _coerce_inputs(texts, text_column), include_phrases=True, include_aspects=self.has_aspects
        )

    def aspects(
        self,
        texts: Any,
        spans: Iterable[Spans | None] | None = None,
        terms: Iterable[Sequence[str] | None] | None = None,
        text_column: str = "",
    ) -> list[Prediction]:
        """Return `predict`'s records with `aspects`: those extracted, or else each text's own `spans` or `terms`."""
        items = _coerce_inputs(texts, text_column)
        requested_spans = None
        if terms is not None:
            requested_spans = [
                None if item_terms is None else locate_terms(item, item_terms)
                for item, item_terms in zip(items, _check_length(terms, len(items), "terms"), strict=True)
            ]
        elif spans is not None:
            requested_spans = _check_length(spans, len(items), "spans")
        return self.predictor.predict(items, include_aspects=True, spans=requested_spans)

    def trees(self, texts: Any) -> list[nltk.Tree | None]:
        """Return each text's tree, labelled from 0 to 4 as in the treebank, or None for a blank text."""
        import nltk

        labels = get_treebank_labels(self.classes)
        predictions = self.predictor.predict(_coerce_inputs(texts), include_phrases=True)
        brackets = (to_brackets(prediction, labels) for prediction in predictions)
        return [nltk.Tree.fromstring(tree) if tree else None for tree in brackets]

    def evaluate(
        self,
        data: Any = None,
        split: Any = "test",
        *,
        classes: str | Sequence[str] = "",
        text_column: str = "",
        label_column: str = "",
        aspect_column: str = "",
        encoding: str = "",
        sheet: str = "",
        **keras_options: Any,
    ) -> Any:
        """Return what `evaluate --format=json` prints, for a path, a table, or `(texts, labels)`.

        For `(x, y)` as two arguments, or a dataset, this is `keras.Model.evaluate`, which `fit` calls for validation.
        """
        check_fork_safety()
        if not isinstance(split, str):
            return super().evaluate(data, split, **keras_options)
        if isinstance(data, _KERAS_INPUT_TYPES) or keras_options.keys() & {"x", "y"}:
            return super().evaluate(keras_options.pop("x", data), **keras_options)
        if keras_options:
            raise TypeError(f"evaluate() got an unexpected keyword argument {min(keras_options)!r}")
        data_config = DataConfig(
            classes=classes,  # type: ignore[arg-type] # The constructor converts a list or a string.
            text_column=text_column,
            label_column=label_column,
            aspect_column=aspect_column,
            encoding=encoding,
            sheet=sheet,
        )
        dataset = evaluator.read_split(data, split, data_config)
        return evaluator.evaluate_model(self.predictor, dataset, data_config).metrics

    def summarize(
        self,
        data: Any,
        by: str = "",
        date_column: str = "",
        text_column: str = "",
        date_order: str = "auto",
        *,
        categories: CategorySource = None,
        rating_column: str = "",
    ) -> Summary:
        """Return what `summarize --format=json` prints, for a table or a list of texts.

        `categories` is a list of names, a dictionary from names to example phrases, or the path of a table.
        """
        rows = iterate_rows(data, text_column)
        return summarize(self.predictor, rows, by, date_column, date_order, categories, rating_column)

    def extract_mentions(
        self, data: Any, categories: CategorySource = None, *, text_column: str = "", by: str = ""
    ) -> list[dict[str, Any]]:
        """Return the rows that `summarize --mentions` writes. With the same `by`, their topics are `summarize`'s."""
        return extract_mentions(self.predictor, iterate_rows(data, text_column), categories, by)

    def export(self, export_dir: str | Path, format: str = "saved_model", default_outputs: Sequence[str] = ()) -> None:
        """Write a model that takes raw text: a SavedModel for TensorFlow alone, or `onnx` for ONNX Runtime."""
        check_fork_safety()
        write_export(self.predictor.pipeline, Path(export_dir).expanduser(), format, default_outputs)

    def save_folder(self, model_dir: str | Path) -> None:
        """Write a model directory that `load` and the commands open."""
        check_fork_safety()
        directory = Path(model_dir).expanduser()
        if directory.exists() and any(directory.iterdir()):
            raise InputError(f"{directory} is not empty; pass a new directory")
        write_model(self.parser, directory / metadata.PARSER_DIRECTORY)
        write_model(self, directory)

    def call(self, texts: tf.Tensor) -> tf.Tensor:
        check_fork_safety()
        return predict_texts(self.predictor.pipeline, tf.reshape(texts, [-1]), in_chunks=False).probabilities

    def compute_output_spec(self, texts: keras.KerasTensor) -> keras.KerasTensor:
        return keras.KerasTensor((texts.shape[0], len(self.scale)), "float32")

    def get_config(self) -> dict[str, Any]:
        return {"name": self.name, "trainable": self.trainable, "blueprint": self.model_spec.to_config()}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> SentimentModel:
        model = cls(ModelSpec.from_config(config["blueprint"]), name=config["name"])
        if not config["trainable"]:  # Set after construction, so that it propagates to the sublayers.
            model.trainable = False
        return model

    def __reduce__(self) -> tuple[Callable[..., SentimentModel], tuple[object, ...]]:
        check_fork_safety()
        config = dataclasses.replace(self.model_spec, cell_factory=None).to_config()
        weights = (get_weight_arrays(self), get_weight_arrays(self.parser))
        return restore_model, (config, self.model_spec.cell_factory, *weights)


def restore_model(
    config: dict[str, Any],
    cell_factory: Callable[[], TreeCell] | None,
    arrays: WeightArrays,
    parser_arrays: WeightArrays,
) -> SentimentModel:
    """Rebuild a pickled model. Pickles refer to this function, so its name, module and parameters must not change."""
    model_spec = dataclasses.replace(ModelSpec.from_config(config), cell_factory=cell_factory)
    return _build_model(model_spec, migration.migrate_weights(arrays), parser_arrays, "The pickle")


def __getattr__(name: str) -> Callable[..., SentimentModel]:
    if name == "_restored":  # What the pickles of model format 3 refer to.
        return create_legacy_restorer(restore_model)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def _build_model(
    model_spec: ModelSpec, arrays: WeightArrays, parser_arrays: WeightArrays, source: Path | str
) -> SentimentModel:
    if is_unsafe_fork():
        return cast(SentimentModel, ForkedProcessModel(SentimentModel))
    model = SentimentModel(model_spec)
    assign_weights(model, arrays, source)
    assign_weights(model.parser, parser_arrays, source)
    return model


def _coerce_inputs(texts: object, text_column: str = "") -> list[object]:
    if texts is None:
        raise InputError("`texts` must be a string, a list, a column or a table; got None")
    return [texts] if is_nltk_tree(texts) else list(extract_texts(texts, text_column))


def _check_length[Value](values: Iterable[Value], text_count: int, name: str) -> list[Value]:
    value_list = list(values)
    if len(value_list) != text_count:
        raise InputError(f"`{name}` needs one list for each of the {text_count:,} texts; got {len(value_list):,}")
    return value_list
