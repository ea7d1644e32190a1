"""The typed configuration of a run: `DataConfig`, `ModelConfig` and `TrainingConfig`, combined in `RunConfig`.

Each field is a setting: a flag of the `train` command and a keyword of `sentiment_tf.train`. The constructors validate
and convert their arguments, so a tuple field also accepts a list, one element, or the flag's comma-separated string.
"""

import csv
import dataclasses
import io
import math
import numbers
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self, TypeIs

from sentiment_tf.config.model_types import MODEL_TYPES, PRETRAINED_MODEL_TYPE, ModelType
from sentiment_tf.errors import InputError, Setting
from sentiment_tf.paths import PATH_SETTINGS, split_paths

type SettingValue = str | bool | int | float | tuple[str, ...] | tuple[float, ...]

PER_DATASET_SETTINGS = ("data_weights", "data_repeats", "balance")  # One value, or one for each data set.
_NUMERIC_TYPES: dict[type, type] = {bool: bool, int: numbers.Integral, float: numbers.Real}


def _define_setting(
    default: SettingValue, help_text: str, *, choices: Sequence[str] = (), minimum: float = 0, maximum: float = math.inf
) -> Any:
    return dataclasses.field(
        default=default, metadata={"help": help_text, "choices": choices, "range": (minimum, maximum)}
    )


def _is_sequence(value: object) -> TypeIs[Iterable[Any]]:
    return isinstance(value, Iterable) and not isinstance(value, str)


def _convert_string(field: dataclasses.Field[object], value: object) -> str:
    # A column selector stays one string, since only the table's header determines whether a comma is part of a name.
    string = ",".join(map(str, value)) if _is_sequence(value) else str(value)
    choices = field.metadata["choices"]
    if choices and string not in choices:
        raise InputError(t"{Setting(field.name)} must be one of {', '.join(choices)}; got {value!r}")
    return string


def _convert_number(field: dataclasses.Field[object], value: object, value_type: type) -> int | float:
    """Return `value` as a built-in `value_type`. A grid search passes NumPy scalars."""
    if not isinstance(value, _NUMERIC_TYPES[value_type]):
        raise InputError(t"{Setting(field.name)} must be of type {value_type.__name__}; got {value!r}")
    numeric_value = value_type(value)
    minimum, maximum = field.metadata["range"]
    if not minimum <= numeric_value <= maximum:
        valid_range = f"at least {minimum}" if maximum == math.inf else f"from {minimum} to {maximum}"
        raise InputError(t"{Setting(field.name)} must be {valid_range}; got {value}")
    return numeric_value


def _convert_float_tuple(field: dataclasses.Field[object], value: object) -> tuple[float, ...]:
    elements = value if _is_sequence(value) else str(value).split(",")
    try:
        floats = tuple(map(float, elements))
    except TypeError, ValueError:
        floats = ()
    if not floats or not all(0 <= element < math.inf for element in floats):
        raise InputError(t"{Setting(field.name)} must be one or more numbers of at least 0; got {value!r}")
    return floats


def _convert_string_tuple(field: dataclasses.Field[object], value: Any) -> tuple[str, ...]:
    if _is_sequence(value):
        return tuple(map(str, value))
    if field.name in PATH_SETTINGS:
        return tuple(split_paths(os.fspath(value)))
    rows = csv.reader(io.StringIO(str(value), newline=""), skipinitialspace=True)  # Quotes protect a comma in a name.
    return tuple(element.strip() for row in rows for element in row)


def convert_setting(name: str, value: object) -> Any:
    """Return `value` as the type of the setting `name`. Raises InputError if it is invalid."""
    field = FIELDS[name]
    if field.type == tuple[float, ...]:
        return _convert_float_tuple(field, value)
    if field.type == tuple[str, ...]:
        return _convert_string_tuple(field, value)
    if field.type is str:
        return _convert_string(field, value)
    return _convert_number(field, value, type(field.default))


def format_flag_value(name: str, value: SettingValue) -> str:
    """Return the text after `--name=` that parses back to `value`."""
    if not isinstance(value, tuple):
        return str(value)
    if name in ("data", *PATH_SETTINGS):
        return ",".join(map(str, value))
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="").writerow(value)
    return buffer.getvalue()


@dataclasses.dataclass(frozen=True, kw_only=True)
class _Config:
    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            object.__setattr__(self, field.name, convert_setting(field.name, getattr(self, field.name)))


@dataclasses.dataclass(frozen=True, kw_only=True)
class DataConfig(_Config):
    """How to read the data."""

    task: str = _define_setting(
        "fine", "`binary` drops neutral texts and merges five classes into two.", choices=("fine", "binary")
    )
    classes: tuple[str, ...] = _define_setting((), "The class names, most negative first, separated by commas.")
    ordered: bool = _define_setting(True, "Treat the classes as a scale. Turn it off for classes such as topics.")
    text_column: str = _define_setting("", "The name or 1-based index of the text column, or several to join.")
    label_column: str = _define_setting("", "The name or 1-based index of the label column.")
    aspect_column: str = _define_setting("", "The name or 1-based index of the aspect column.")
    sheet: str = _define_setting("", "The sheet to read from a workbook.")
    encoding: str = _define_setting("", "The character encoding of input files. By default it is detected.")
    dev_fraction: float = _define_setting(
        0.1, "The fraction of texts held out if the data has no dev file.", minimum=0.001, maximum=0.5
    )
    min_dev_size: int = _define_setting(
        0, "If --dev_fraction would hold out fewer texts, train on all texts and keep the last epoch."
    )


@dataclasses.dataclass(frozen=True, kw_only=True)
class ModelConfig(_Config):
    """The architecture. Prediction needs only this, the label scale and the weights."""

    model: str = _define_setting("tree_gru", "The model type.", choices=tuple(MODEL_TYPES))
    cell: str = _define_setting("", "A custom TreeCell, as module:Class, that replaces the model type's cell.")
    attention: bool = _define_setting(False, "Pool a tree's nodes with structural attention.")
    attention_size: int = _define_setting(0, "The size of the attention's hidden layer. 0 means the state size.")
    context_size: int = _define_setting(0, "The size of a five-token convolution over a tree's leaves. 0 means none.")
    activation: str = _define_setting("tanh", "The RNN's activation function.", choices=("tanh", "sigmoid", "relu"))
    embedding_size: int = _define_setting(0, "The size of a word vector. 0 means that of --vectors, or else 300.")
    hidden_size: int = _define_setting(0, "The state size. 0 means the size of a word vector.")
    survival_prob: float = _define_setting(
        1.0, "Stochastic depth: the probability of keeping a step or node.", minimum=0.01, maximum=1
    )
    drop_leaves_only: bool = _define_setting(False, "Stochastic depth: drop only children that are leaves.")
    lowercase: bool = _define_setting(True, "Lower-case tokens.")
    mend_text: bool = _define_setting(True, "Normalize raw text: HTML, mojibake and Unicode compatibility forms.")
    embedder: str = _define_setting(
        "words", "`pieces` also matches typos, elongated words and hashtags.", choices=("words", "pieces")
    )
    pooler: str = _define_setting(
        "mean", "How sentences are pooled into a text's prediction.", choices=("mean", "attention")
    )
    aspect_head: bool = _define_setting(False, "Extract and classify aspects. Training on aspect files enables it.")
    text_rules: bool = _define_setting(
        False, "Apply the rules for ratings, lists of pros and cons, quoted replies and signatures."
    )
    english_only: bool = _define_setting(False, "Reject texts that are detected as not English.")
    encoder: str = _define_setting(
        "", "A pretrained transformer: `hf://OWNER/NAME` or a directory. Sets --model=transformer."
    )
    whole_texts: bool = _define_setting(True, "Encode a whole text with the transformer, not each sentence alone.")
    bfloat16: bool = _define_setting(
        False, "Train with bfloat16 products, on processors that have them. A transformer also predicts with them."
    )

    def __post_init__(self) -> None:
        if self.encoder:
            object.__setattr__(self, "model", PRETRAINED_MODEL_TYPE)
        super().__post_init__()
        model_type = self.model_type
        has_word_vectors = not (model_type.is_count_based or model_type.is_pretrained)
        for name, is_supported, requirement in (
            ("cell", model_type.has_cell, "a tree model"),
            ("attention", model_type.has_cell, "a tree model"),
            ("context_size", model_type.has_cell, "a tree model"),
            ("drop_leaves_only", model_type.has_cell, "a tree model"),
            ("survival_prob", model_type.supports_stochastic_depth, "a tree or sequence model"),
            ("aspect_head", model_type.has_cell or model_type.is_pretrained, "a tree model or a transformer"),
            ("embedder", has_word_vectors, "a model with word vectors"),
            ("pooler", not model_type.is_count_based, "a neural model"),
        ):
            if not is_supported and (value := getattr(self, name)) != FIELDS[name].default:
                raise InputError(t"{Setting(name, value)} needs {requirement}; got {Setting('model', self.model)}")
        if model_type.is_pretrained and not self.encoder:
            raise InputError(t"{Setting('model', self.model)} needs {Setting('encoder')}")
        if self.english_only and self.embedder != "pieces":
            raise InputError(t"{Setting('english_only', True)} needs {Setting('embedder', 'pieces')}")

    @property
    def cell_class(self) -> str:
        """The class name in `cell`. It alone identifies the cell, which may move from a notebook to a module."""
        return self.cell.rpartition(":")[2]

    @property
    def model_type(self) -> ModelType:
        return MODEL_TYPES[self.model]


@dataclasses.dataclass(frozen=True, kw_only=True)
class TrainingConfig(_Config):
    """How to train. The defaults are those of the TreeGRU paper."""

    vectors: str = _define_setting("", "`glove.840B.300d`, or a GloVe or word2vec text file (plain, gz or zip).")
    vector_words: int = _define_setting(100_000, "The number of leading words of --vectors to add to the vocabulary.")
    least_count: int = _define_setting(
        1, "The minimum count in labelled texts for a new word to get a vector.", minimum=1
    )
    names: str = _define_setting("", "A file of proper names, which --embedder=pieces maps to one shared vector.")
    init_from: str = _define_setting("", "A model directory, or `bundled`, to fine-tune. It sets the architecture.")
    parser: str = _define_setting("bundled", "The directory of the parser for raw text.")
    teacher: tuple[str, ...] = _define_setting((), "Model directories to distil from, separated by commas.")
    unlabelled: tuple[str, ...] = _define_setting((), "One file of unlabelled texts for each --teacher to label.")
    teacher_weight: float = _define_setting(0.5, "The teacher's weight in a target that has a gold label.", maximum=1)
    phrases: bool = _define_setting(True, "Train on labelled phrases as well as whole texts.")
    data_weights: tuple[float, ...] = _define_setting((1.0,), "The loss weight, or one for each data set in --data.")
    data_repeats: tuple[float, ...] = _define_setting(
        (1.0,), "Passes over the data in one epoch, or one value for each data set. 0.2 samples a new fifth each epoch."
    )
    balance: tuple[float, ...] = _define_setting(
        (0.0,), "The strength of class balancing, from 0 to 1, or one value for each data set."
    )
    match_dev: bool = _define_setting(False, "Predict with the class prior of the dev set, not the training set.")
    label_by_side: bool = _define_setting(False, "Predict the likeliest class of the likeliest polarity.")

    epochs: int = _define_setting(40, "Passes over the training data.", minimum=1)
    min_epoch_steps: int = _define_setting(0, "Repeat a small data set in each epoch, to about this many steps.")
    batch_size: int = _define_setting(25, "Texts per step, over all devices. A long text counts as several.", minimum=1)
    optimizer: str = _define_setting("adagrad", "The optimizer.", choices=("adagrad", "adam"))
    learning_rate: float = _define_setting(0.01, "The learning rate.")
    embedding_rate: float = _define_setting(1.0, "The word vectors' learning rate, as a multiple of --learning_rate.")
    frozen_layers: int = _define_setting(0, "The number of lowest transformer layers to freeze, with the embeddings.")
    schedule: str = _define_setting(
        "constant", "`linear` warms up for 5% of the steps, then decays.", choices=("constant", "linear")
    )
    l2: float = _define_setting(1e-4, "The L2 penalty on weight matrices.")
    dropout: float = _define_setting(0.5, "The dropout rate on word vectors and before the classifier.", maximum=0.99)
    word_dropout: float = _define_setting(0.0, "The probability of replacing a word with unknown.", maximum=0.99)
    clip_norm: float = _define_setting(0.0, "The maximum gradient norm. 0 disables clipping.")
    root_weight: float = _define_setting(1.0, "The loss weight of a whole text relative to one phrase.")
    evals_per_epoch: int = _define_setting(4, "Dev evaluations per epoch. Each may save the best model.", minimum=1)
    average_epochs: float = _define_setting(0.0, "Evaluate and save a moving average of weights over this many epochs.")
    best_by: str = _define_setting(
        "accuracy", "The dev metric that selects the best model.", choices=("accuracy", "macro_f1", "loss")
    )
    patience: int = _define_setting(0, "Early stopping: epochs without a better dev metric. 0 disables it.")
    calibrate: bool = _define_setting(False, "Fit the final model's softmax temperature on the dev set.")
    seed: int = _define_setting(1, "The random seed.", maximum=2**31 - 1)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.unlabelled and not self.teacher:
            raise InputError(t"{Setting('unlabelled')} needs {Setting('teacher')}")
        if not any(self.data_repeats):
            raise InputError(t"{Setting('data_repeats')} needs at least one value above 0")

    def broadcast_to_datasets(self, name: str, dataset_count: int) -> list[float]:
        """Return one value for each data set of the setting `name`, which is in PER_DATASET_SETTINGS."""
        values = list(getattr(self, name))
        if len(values) not in (1, dataset_count):
            raise InputError(
                t"{Setting(name)} needs one value, or one for each of the {dataset_count} data sets; got {len(values)}"
            )
        return values * (dataset_count // len(values))


FIELDS = {
    field.name: field
    for config_type in (DataConfig, ModelConfig, TrainingConfig)
    for field in dataclasses.fields(config_type)
}


def build_config[Config: _Config](config_type: type[Config], values: Mapping[str, object]) -> Config:
    """Return a `config_type` from the entries of `values` that are its fields."""
    names = {field.name for field in dataclasses.fields(config_type)}
    return config_type(**{name: value for name, value in values.items() if name in names})


@dataclasses.dataclass(frozen=True)
class RunConfig:
    """All settings of a run."""

    data: tuple[str, ...]  # One path for each data set; "" for an in-memory table.
    data_config: DataConfig
    model_config: ModelConfig
    training_config: TrainingConfig

    @classmethod
    def from_dict(cls, data: Sequence[str], values: Mapping[str, object]) -> Self:
        """Return the configuration with `values`, and the default for every other setting."""
        return cls(
            tuple(data),
            build_config(DataConfig, values),
            build_config(ModelConfig, values),
            build_config(TrainingConfig, values),
        )

    def to_dict(self) -> dict[str, Any]:
        """Return every setting except `data`, by name."""
        return vars(self.data_config) | vars(self.model_config) | vars(self.training_config)

    def replace_values(self, **values: object) -> Self:
        return self.from_dict(self.data, self.to_dict() | values)

    def to_flagfile(self) -> str:
        """Return the text that `--flagfile` parses back to this configuration."""
        values = {"data": self.data, **self.to_dict()}
        return "".join(f"--{name}={format_flag_value(name, value)}\n" for name, value in values.items())
