"""The dev split, phrase extraction and the checksum of examples."""

import zlib
from collections.abc import Sequence

import numpy as np

from sentiment_tf import limits
from sentiment_tf.trees.example import UNLABELLED, Example


def split_off_dev(examples: Sequence[Example], fraction: float, seed: int) -> tuple[list[Example], list[Example]]:
    """Split off `fraction` of every class. Copies of one text, in any letter case, stay in one split."""
    keys = [" ".join(example.tokens).casefold() for example in examples]
    labels = {key: example.label for key, example in zip(keys, examples, strict=True)}
    rng = np.random.default_rng(seed)
    dev_keys = set()
    for label in sorted(set(labels.values())):
        texts = [text for text, text_label in labels.items() if text_label == label]
        count = min(max(1, round(fraction * len(texts))), len(texts) - 1)
        dev_keys |= {texts[index] for index in rng.permutation(len(texts))[:count]}
    return (
        [example for key, example in zip(keys, examples, strict=True) if key not in dev_keys],
        [example for key, example in zip(keys, examples, strict=True) if key in dev_keys],
    )


def extract_unique_phrases(examples: Sequence[Example]) -> list[Example]:
    """Return each text and each distinct labelled phrase as a separate example, for models that read no trees."""
    phrases: dict[tuple[str, ...], int] = {}
    for example in examples:
        for (start, end), label in zip(example.spans.tolist(), example.phrase_labels.tolist(), strict=True):
            # A deep tree's phrases add up to the square of its size, so the very long ones are left out.
            if label != UNLABELLED and end - start <= limits.MAX_SENTENCE_TOKENS:
                phrases.setdefault(tuple(example.tokens[start:end]), label)
    for example in examples:
        phrases.pop(tuple(example.tokens), None)
    unlabelled = np.array([UNLABELLED], np.int8)
    root_spans = [np.array([[0, length]], np.int32) for length in range(limits.MAX_SENTENCE_TOKENS + 1)]
    phrase_examples = [
        Example(list(tokens), root_spans[len(tokens)], unlabelled, label) for tokens, label in phrases.items()
    ]
    return strip_phrases(examples) + phrase_examples


def strip_phrases(examples: Sequence[Example]) -> list[Example]:
    """Return the examples without the nodes below their sentences."""
    stripped = []
    for example in examples:
        is_root = example.compute_root_mask()
        stripped.append(example._replace(spans=example.spans[is_root], phrase_labels=example.phrase_labels[is_root]))
    return stripped


def compute_checksum(examples: Sequence[Example]) -> int:
    """Return the CRC-32 of the examples' content, which doesn't depend on their file's format."""
    checksum = 0
    for tokens, spans, labels, label, aspects in examples:
        checksum = zlib.crc32(f"{label} {' '.join(tokens)}".encode() + spans.tobytes() + labels.tobytes(), checksum)
        checksum = checksum if aspects is None else zlib.crc32(aspects.tobytes(), checksum)
    return checksum
