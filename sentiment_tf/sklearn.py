"""A scikit-learn classifier of texts."""

import inspect
import shutil
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from sentiment_tf.api import train
from sentiment_tf.data.labels import normalize_label
from sentiment_tf.errors import InputError
from sentiment_tf.io.dataframes import column_to_list, extract_texts
from sentiment_tf.io.files import write_text
from sentiment_tf.paths import BUNDLED_MODEL_NAME
from sentiment_tf.training.configuration import TRAIN_KEYWORDS, check_setting_names
from sentiment_tf.training.run_directory import lock_directory, resolve_output_directory

if TYPE_CHECKING:
    from sentiment_tf.serving.model import SentimentModel

_STARTING_MODEL_SETTINGS = {"init_from", "preset", "flagfile", "encoder", "model", "cell"}
_MANIFEST_FILE = ".classifier_files"  # Lists what the last `fit` wrote into `model_dir`, which the next may replace.


class SentimentClassifier(ClassifierMixin, BaseEstimator):
    """A classifier whose parameters are the keywords of `sentiment_tf.train`. None selects a keyword's default.

    It fine-tunes the bundled model unless the parameters name another. `model_dir`, if set, holds the last fit's model.
    A blank or rejected text gets the probabilities `class_prior_`. `model_` is the fitted `SentimentModel`.
    """

    def __init__(self, **settings: Any) -> None:
        check_setting_names(settings)
        for name in TRAIN_KEYWORDS:
            setattr(self, name, settings.get(name))

    # scikit-learn reads an estimator's parameters from this signature.
    __init__.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [
            inspect.Parameter("self", inspect.Parameter.POSITIONAL_OR_KEYWORD),
            *(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None) for name in TRAIN_KEYWORDS),
        ]
    )

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Restore a pickle of any release. Earlier ones have fewer parameters, and may keep them in `settings`."""
        state = dict(state)
        parameters = dict.fromkeys(TRAIN_KEYWORDS) | state.pop("settings", {})
        super().__setstate__(parameters | state)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        return tags

    def fit(self, X: object, y: ArrayLike) -> Self:
        """Train on the texts `X`: a sequence, a single column, or a table with a text column."""
        texts = self._validate_texts(X)
        if y is None:
            raise InputError("SentimentClassifier requires y to be passed, but the target y is None")
        labels = column_to_list(y)
        present_labels = [label for label in labels if label is not None]
        check_classification_targets(present_labels)
        classes, counts = np.unique(present_labels, return_counts=True)
        settings = {name: value for name, value in self.get_params(deep=False).items() if value is not None}
        if _STARTING_MODEL_SETTINGS.isdisjoint(settings):
            settings["init_from"] = BUNDLED_MODEL_NAME
        try:
            model = _fit_model((texts, labels), settings)
        except InputError as error:
            if "ordered" not in error.settings:
                raise
            model = _fit_model((texts, labels), settings | {"ordered": False})  # The labels have no known order.
        self._find_class_indices(classes, model)
        self.model_ = model
        self.classes_ = classes
        self.class_prior_ = counts / counts.sum()
        return self

    def predict_proba(self, X: object) -> np.ndarray:
        """Return the probabilities, [texts, classes], in the order of `classes_`."""
        check_is_fitted(self, "model_")
        class_indices = self._find_class_indices(self.classes_, self.model_)
        rows = [
            np.array(list(prediction["probabilities"].values()))[class_indices] + 1e-12
            if prediction["probabilities"]
            else self.class_prior_
            for prediction in self.model_.predict(self._validate_texts(X))
        ]
        probabilities = np.reshape(rows, (-1, len(self.classes_)))
        return probabilities / probabilities.sum(1, keepdims=True)

    def predict(self, X: object) -> np.ndarray:
        class_indices = self.predict_proba(X).argmax(1)
        return self.classes_[class_indices]

    @staticmethod
    def _find_class_indices(classes: np.ndarray, model: SentimentModel) -> list[int]:
        """Return the index in `model.classes` of each of `classes`."""
        model_keys = [normalize_label(name) for name in model.classes]
        keys = [normalize_label(str(label)) for label in classes]
        if len(set(keys)) < len(keys) or not set(keys) <= set(model_keys):
            raise InputError(f"Each label in y must be a distinct class, but {classes} became {model.classes}")
        return [model_keys.index(key) for key in keys]

    def _validate_texts(self, X: object) -> list[str]:
        if scipy.sparse.issparse(X):
            raise InputError("X must hold texts, but it is a sparse matrix; remove the vectorizer before this step")
        texts = []
        for index, value in enumerate(column_to_list(extract_texts(X, self.text_column or ""))):
            text = value[0] if type(value) in (list, tuple) and len(value) == 1 else value
            if not (text is None or isinstance(text, str) or hasattr(text, "label")):  # An nltk.Tree has a label.
                raise InputError(f"X must hold one text in each row, but row {index} is {value!r:.60}")
            texts.append("" if text is None else text)
        return texts


def _fit_model(data: tuple[list[str], list[object]], settings: dict[str, Any]) -> SentimentModel:
    """Train a model. `model_dir` then holds it in place of an earlier fit's, as cross-validation refits many times.

    A directory that a classifier did not create is never replaced: `train` resumes its run or raises InputError.
    """
    if not settings.get("model_dir"):
        return train(data, **settings)
    model_directory = resolve_output_directory(settings["model_dir"])
    manifest_path = model_directory / _MANIFEST_FILE
    model_directory.mkdir(parents=True, exist_ok=True)
    if not any(model_directory.iterdir()):
        manifest_path.touch()
    if not manifest_path.exists():
        return train(data, **settings)
    with tempfile.TemporaryDirectory() as temporary_directory:
        model = train(data, **settings | {"model_dir": temporary_directory})
        new_paths = [path for path in Path(temporary_directory).iterdir() if not path.name.startswith(".")]
        with lock_directory(model_directory, blocking=True):
            old_names = manifest_path.read_text(encoding="utf-8").splitlines()
            for path in model_directory.iterdir():
                if path.name in old_names:
                    shutil.rmtree(path) if path.is_dir() else path.unlink()
            write_text(manifest_path, "".join(f"{path.name}\n" for path in new_paths))
            for path in new_paths:
                path.move_into(model_directory)
    return model
