"""Rebuild `sentiment_tf/summary/topic_table.npz`: python -m tools.topic_table POOL_DIRECTORY WORK_DIRECTORY

POOL_DIRECTORY holds `texts_*.tsv.gz`, with a `source<TAB>text` line for each English text. WORK_DIRECTORY caches the
teacher's vectors, so a stopped build resumes. It needs the extras `onnx` and `transformer`.
"""

import argparse
from pathlib import Path

from sentiment_tf.summary.embedding import TABLE_PATH, split_words
from tools.pool import read_pool
from tools.topic_table.table import distill_table, write_table
from tools.topic_table.teacher import Teacher, embed_shards, sample_texts
from tools.topic_table.vocabulary import build_vocabulary


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pool_directory", type=Path)
    parser.add_argument("work_directory", type=Path)
    parser.add_argument("--output", type=Path, default=TABLE_PATH)
    arguments = parser.parse_args()
    arguments.work_directory.mkdir(parents=True, exist_ok=True)
    texts = sample_texts(arguments.pool_directory)
    word_lists = list(map(split_words, texts))
    vocabulary = build_vocabulary([text for _, text in read_pool(arguments.pool_directory)], word_lists)
    teacher = Teacher()
    text_vectors = embed_shards(teacher, texts, arguments.work_directory)
    word_vectors = teacher.embed_texts([term for term in vocabulary.terms if term and " " not in term])
    write_table(arguments.output, vocabulary, distill_table(vocabulary, word_lists, text_vectors, word_vectors))


if __name__ == "__main__":
    main()
