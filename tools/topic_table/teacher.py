"""Embed a sample of the text pool with the teacher, all-MiniLM-L6-v2, in resumable shards."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from tools.pool import read_pool

TEACHER_REPOSITORY = "Xenova/all-MiniLM-L6-v2"
MAX_TEXT_WORDS = 24
MAX_TEXTS_PER_SOURCE = 16_000
MAX_TEXTS = 300_000
SHARD_SIZE = 20_000
BATCH_SIZE = 64


class Teacher:
    """The teacher's 8-bit ONNX model with mean pooling."""

    def __init__(self, thread_count: int = 1) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = thread_count
        model_path = hf_hub_download(TEACHER_REPOSITORY, "onnx/model_quantized.onnx")
        self._session = onnxruntime.InferenceSession(model_path, options)
        self._tokenizer = Tokenizer.from_file(hf_hub_download(TEACHER_REPOSITORY, "tokenizer.json"))

    def embed_texts(self, texts: Sequence[str]) -> np.ndarray:
        """Return `[texts, 384]` unit vectors."""
        token_ids = [self._encode_text(text) for text in texts]
        lengths = np.array([len(ids) for ids in token_ids])
        vectors = np.zeros((len(texts), 384), np.float32)
        for length in np.unique(lengths):  # Batches of one length need no padding.
            indices = np.flatnonzero(lengths == length)
            for batch in np.split(indices, range(BATCH_SIZE, len(indices), BATCH_SIZE)):
                ids = np.array([token_ids[index] for index in batch], np.int64)
                inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
                vectors[batch] = self._session.run(None, inputs)[0].mean(1)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    def _encode_text(self, text: str) -> list[int]:
        return [token_id for token_id in self._tokenizer.encode(text).ids if token_id]  # ID 0 is padding.


def sample_texts(pool_directory: Path) -> list[str]:
    """Return clause-sized texts in a seeded order, at most `MAX_TEXTS_PER_SOURCE` from each source."""
    source_counts: Counter[str] = Counter()
    texts = []
    for source, text in read_pool(pool_directory):
        if source_counts[source] < MAX_TEXTS_PER_SOURCE and text.count(" ") < MAX_TEXT_WORDS:
            source_counts[source] += 1
            texts.append(text)
    return [texts[index] for index in np.random.default_rng(0).permutation(len(texts))[:MAX_TEXTS]]


def embed_shards(teacher: Teacher, texts: Sequence[str], work_directory: Path) -> np.ndarray:
    """Return the teacher's `[texts, 384]` float16 vectors, computing only the shards missing from `work_directory`."""
    shards = []
    for start in range(0, len(texts), SHARD_SIZE):
        path = work_directory / f"teacher_{start // SHARD_SIZE:03}.npy"
        if not path.exists():
            np.save(path, teacher.embed_texts(texts[start : start + SHARD_SIZE]).astype(np.float16))
        shards.append(np.load(path))
    return np.concatenate(shards)
