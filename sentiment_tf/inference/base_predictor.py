"""Input validation, deduplication and batching, shared by the TensorFlow and ONNX Runtime predictors."""

import abc
import itertools
import operator
import pickle
import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from sentiment_tf import limits
from sentiment_tf.data.label_scale import LabelScale
from sentiment_tf.errors import InputError
from sentiment_tf.inference.batching import MAX_BATCH_COST, estimate_cost, map_batches
from sentiment_tf.inference.decoding import create_empty_prediction
from sentiment_tf.logs import create_progress_bar
from sentiment_tf.predictions import Prediction
from sentiment_tf.trees.brackets import from_nltk
from sentiment_tf.trees.example import Example

type Spans = Sequence[tuple[int, int]]  # `[start, end)` code points of one text.
type ModelInput = str | Example

_SURROGATE_PATTERN = re.compile("[\ud800-\udfff]")


class BasePredictor(abc.ABC):
    """Turns texts and trees into predictions. Thread-safe. A subclass supplies `_run_model`."""

    def __init__(self, scale: LabelScale, has_aspects: bool) -> None:
        self.scale = scale
        self.has_aspects = has_aspects

    @property
    def classes(self) -> tuple[str, ...]:
        return self.scale.names

    @abc.abstractmethod
    def _run_model(
        self,
        inputs: Sequence[ModelInput],
        include_phrases: bool,
        include_aspects: bool,
        requested_aspects: np.ndarray | None,
    ) -> list[Prediction]:
        """Classify a non-empty batch of valid inputs of one type.

        `requested_aspects` is `[aspects, 3]` rows of input index, start and end, or None to extract the aspects.
        """

    def predict(
        self,
        items: Sequence[object],
        include_phrases: bool = False,
        include_aspects: bool = False,
        spans: Sequence[Spans | None] | None = None,
    ) -> list[Prediction]:
        """Return `predict_batch`'s result for any number of items."""
        if sum(map(estimate_cost, items)) <= MAX_BATCH_COST:
            return self.predict_batch(items, include_phrases, include_aspects, spans)

        def predict_indices(indices: list[int]) -> list[Prediction]:
            batch_slice = slice(indices[0], indices[-1] + 1)
            return self.predict_batch(
                items[batch_slice], include_phrases, include_aspects, spans and spans[batch_slice]
            )

        predictions: list[Prediction] = []
        with create_progress_bar(total=len(items), unit=" texts", leave=False, delay=5) as progress_bar:
            for batch in map_batches(predict_indices, range(len(items)), items.__getitem__):
                predictions += [prediction for _, prediction in batch]
                progress_bar.update(len(batch))
        return predictions

    def predict_scores(self, texts: Sequence[str]) -> np.ndarray:
        """Return each text's score, or NaN if it has no prediction."""
        return np.array([prediction["score"] for prediction in self.predict(texts)], float)

    def predict_batch(
        self,
        items: Sequence[object],
        include_phrases: bool = False,
        include_aspects: bool = False,
        spans: Sequence[Spans | None] | None = None,
    ) -> list[Prediction]:
        """Return a prediction for each `str`, `Example` or `nltk.Tree`. An invalid item's has an `error`.

        With `include_aspects`, `spans[i]` lists the aspects of `items[i]` to classify, or is None to extract them.
        """
        if include_aspects and not self.has_aspects:
            raise InputError("This model has no aspect head; use the bundled one, or fine-tune it on a file of aspects")
        predictions: dict[int, Prediction] = {}
        # One model call for each input type and aspect mode.
        groups: defaultdict[tuple[bool, bool], dict[int, ModelInput]] = defaultdict(dict)
        item_spans = spans if spans and include_aspects else [None] * len(items)
        for index, item in enumerate(items):
            try:
                model_input = validate_input(item)
            except InputError as error:
                predictions[index] = create_empty_prediction(item if isinstance(item, str) else "", str(error))
                if include_aspects:
                    predictions[index]["aspects"] = []
            else:
                groups[isinstance(model_input, str), item_spans[index] is not None][index] = model_input
        for (are_texts, have_spans), group in groups.items():
            inputs = list(group.values())
            if are_texts and not have_spans:
                results = self._predict_deduplicated(list(map(get_text, inputs)), include_phrases, include_aspects)
            else:
                requested = _stack_spans(inputs, [item_spans[index] for index in group]) if have_spans else None
                results = self._run_model(inputs, include_phrases, include_aspects, requested)
            predictions.update(zip(group, results, strict=True))
        return [predictions[index] for index in range(len(items))]

    def _predict_deduplicated(self, texts: list[str], include_phrases: bool, include_aspects: bool) -> list[Prediction]:
        """Classify each unique text once. Sorting by length gives each chunk fewer and fuller tree levels."""
        unique_texts = sorted(dict.fromkeys(texts), key=len)
        predictions = dict(
            zip(unique_texts, self._run_model(unique_texts, include_phrases, include_aspects, None), strict=True)
        )
        unused_predictions = dict(predictions)
        # A repeated text gets a deep copy, for which pickle is several times faster than `copy.deepcopy`.
        return [
            unused_predictions.pop(text)
            if text in unused_predictions
            else pickle.loads(pickle.dumps(predictions[text]))
            for text in texts
        ]


def get_text(model_input: ModelInput) -> str:
    """Return the string that an input's offsets refer to."""
    return model_input if isinstance(model_input, str) else " ".join(model_input.tokens)


def validate_input(item: object) -> ModelInput:
    """Return `item` as a model input, or raise `InputError`."""
    if isinstance(item, str):
        if len(item) > limits.MAX_TEXT_CHARACTERS:
            raise InputError(limits.TEXT_TOO_LONG_MESSAGE)
        if not item.isascii() and _SURROGATE_PATTERN.search(item):
            raise InputError(limits.INVALID_UTF8_MESSAGE)
        return item
    if isinstance(item, Example):
        return item
    if not is_nltk_tree(item):
        raise InputError(f"a text must be a string; got {type(item).__name__}")
    try:
        return from_nltk(item)
    except (InputError, AttributeError) as error:
        raise InputError(f"the tree is invalid: {error}") from error


def is_nltk_tree(value: object) -> bool:
    """Test by duck typing, since importing NLTK is slow."""
    return isinstance(value, list) and hasattr(value, "label")


def _stack_spans(inputs: Sequence[ModelInput], spans: Sequence[Spans | None]) -> np.ndarray:
    """Return `[aspects, 3]` rows of input index, start and end, or raise `InputError` for an invalid span."""
    rows = []
    for index, text, text_spans in zip(itertools.count(), map(get_text, inputs), spans):
        for span in () if text_spans is None else text_spans:
            try:
                start, end = map(operator.index, span)
            except TypeError, ValueError:
                start = 0
                end = 0
            if not 0 <= start < end <= len(text):
                raise InputError(f"A span must be (start, end) in its text of {len(text):,} characters; got {span!r}")
            rows.append((index, start, end))
    return np.array(rows, np.int32).reshape(-1, 3)
