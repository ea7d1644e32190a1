"""Run BERTopic with its defaults for `topics.py`, in a separate environment: pip install bertopic

Reads `{"name": [text, ...]}` from standard input, and prints `{"name": {"labels": [[...], ...], "seconds": ...}}`.
`labels` has a list for each run, since UMAP is random. `seconds` is the first run's time, embedding included.
"""

import json
import sys
import time

from bertopic import BERTopic
from sentence_transformers import SentenceTransformer


def main() -> None:
    run_count = int(sys.argv[1])
    results = {}
    for name, texts in json.load(sys.stdin).items():
        start = time.perf_counter()
        # BERTopic's default model, called here so that later runs reuse its embeddings.
        embeddings = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2").encode(texts)
        labels = [BERTopic().fit_transform(texts, embeddings)[0]]
        seconds = time.perf_counter() - start
        labels += [BERTopic().fit_transform(texts, embeddings)[0] for _ in range(run_count - 1)]
        results[name] = {"labels": [list(map(int, run)) for run in labels], "seconds": seconds}
    json.dump(results, sys.stdout)


if __name__ == "__main__":
    main()
