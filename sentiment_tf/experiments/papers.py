"""The two papers' published results, and the runs that reproduce them."""

from collections.abc import Mapping
from typing import NamedTuple

from sentiment_tf.config.flags import read_preset
from sentiment_tf.config.schema import SettingValue


class PublishedResult(NamedTuple):
    """Root accuracies, in percent."""

    train: float | None = None
    binary: float | None = None
    fine: float | None = None
    parameters: int | None = None


class Row(NamedTuple):
    """One configuration of a paper. Its key in ROWS is the name of its directory of runs."""

    title: str
    preset: str
    published: PublishedResult = PublishedResult()
    overrides: Mapping[str, SettingValue] = {}

    def read_settings(self) -> dict[str, SettingValue]:
        return {**read_preset(self.preset), **self.overrides}


LOCHMILLER_ROWS = {
    "naive_bayes": Row("Naive Bayes", "naive_bayes", PublishedResult(74.1, 72.9)),
    "recursive": Row("Recursive", "recursive", PublishedResult(87.2, 76.6)),
    "recursive_sd": Row("Recursive + stochastic depth", "recursive_sd", PublishedResult(90.8, 77.2)),
    "rnn": Row("RNN", "rnn", PublishedResult(80.1, 49.1)),
    "gru": Row("GRU", "gru", PublishedResult(79.4, 50.9)),
    "gru_sd": Row("GRU + stochastic depth", "gru_sd", PublishedResult(81.3, 49.8)),
}

VOCABULARY_SIZE = 21_702  # In the parameter counts of Kokkinos and Potamianos.

KOKKINOS_ROWS = {
    "tree_gru": Row("TreeGRU", "tree_gru", PublishedResult(None, 88.6, 50.5, 7_323_005)),
    "tree_gru_attention": Row(
        "TreeGRU + attention", "tree_gru_attention", PublishedResult(None, 89.0, 51.0, 7_413_605)
    ),
    "tree_bigru": Row("TreeBiGRU", "tree_bigru", PublishedResult(None, 88.5, 51.3, 8_135_405)),
    "tree_bigru_attention": Row(
        "TreeBiGRU + attention", "tree_bigru_attention", PublishedResult(None, 89.5, 52.4, 8_317_810)
    ),
    "tree_lstm": Row("Tree-LSTM (Tai et al.)", "tree_lstm", PublishedResult(None, 88.0, 51.0)),
    "tree_gru_binary": Row(
        "TreeGRU, trained on the binary task", "tree_gru", PublishedResult(None, 88.6), {"task": "binary"}
    ),
    "naive_bayes_fine": Row("Naive Bayes, five classes", "naive_bayes", overrides={"task": "fine"}),
}

# The models that score at or below the paper under its recipe, with their overrides of the tuned preset.
_TUNED_OVERRIDES: dict[str, dict[str, SettingValue]] = {
    "tree_gru_attention": {"model": "tree_gru"},
    "tree_bigru": {"attention": False},
    "tree_bigru_attention": {},
}
KOKKINOS_ROWS |= {
    f"{name}_tuned": Row(f"{KOKKINOS_ROWS[name].title}, tuned", "tuned", KOKKINOS_ROWS[name].published, overrides)
    for name, overrides in _TUNED_OVERRIDES.items()
}

ROWS = LOCHMILLER_ROWS | KOKKINOS_ROWS

# One seed each, for the plots. ROWS has the other survival probabilities.
SURVIVAL_SWEEP = {
    f"{preset}_{'leaves_' * leaves_only}p{probability}": Row(
        "", preset, overrides={"survival_prob": probability, "drop_leaves_only": leaves_only}
    )
    for preset, leaves_only, probabilities in (
        ("gru", False, (0.25, 0.5)),
        ("recursive", False, (0.25, 0.5, 0.75)),
        ("recursive", True, (0.5, 0.75)),
    )
    for probability in probabilities
}

# Ablations: the component, the row with it, and the row without it.
ABLATIONS = (
    ("Attention", "tree_gru_attention", "tree_gru"),
    ("Attention", "tree_bigru_attention", "tree_bigru"),
    ("Attention", "tree_bigru_attention_tuned", "tree_bigru_tuned"),
    ("The downward pass", "tree_bigru", "tree_gru"),
    ("The downward pass", "tree_bigru_attention", "tree_gru_attention"),
    ("The downward pass", "tree_bigru_attention_tuned", "tree_gru_attention_tuned"),
    ("Stochastic depth", "recursive_sd", "recursive"),
    ("Stochastic depth", "gru_sd", "gru"),
)

# Lochmiller's examples, with their gold polarities.
EXAMPLE_SENTENCES = {
    "Not a bad journey at all.": "positive",
    "frenetic but not really funny.": "negative",
    "You might not buy the ideas.": "negative",
}
