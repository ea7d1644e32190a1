"""Time an epoch of fine-tuning on 2,000 whole film reviews, beside DistilBERT. Usage: CORPORA [PEER_STEPS]

Run it with the peers' Python to time DistilBERT, and with the package's Python to time the bundled model. A DistilBERT
epoch takes most of an hour on two cores, so PEER_STEPS limits the timed steps; the result then has no accuracy.
"""

import gzip
import importlib.util
import json
import random
import sys
import tempfile
import time
from pathlib import Path

BATCH_SIZE = 16


def sample_reviews(split: str, count: int) -> tuple[list[str], list[str]]:
    with gzip.open(Path(sys.argv[1], "film_reviews", f"{split}.jsonl.gz")) as lines:
        sampled_rows = random.Random(0).sample(list(map(json.loads, lines)), count)
    return [row["text"] for row in sampled_rows], [row["label"] for row in sampled_rows]


def fine_tune_bundled_model(train: tuple[list[str], list[str]], dev: tuple[list[str], list[str]]) -> dict[str, float]:
    import sentiment_tf

    with tempfile.TemporaryDirectory() as directory:
        start_time = time.perf_counter()
        model = sentiment_tf.train(train, directory, init_from="bundled", epochs=1, dev_fraction=0.01)
        total_seconds = time.perf_counter() - start_time
        seconds = json.loads(Path(directory, "metrics.json").read_text())["seconds"]
    return {
        "epoch_seconds": seconds,
        "with_parsing_and_start": total_seconds,
        "accuracy": model.evaluate(dev)["root_accuracy"],
    }


def fine_tune_distilbert(train: tuple[list[str], list[str]], dev: tuple[list[str], list[str]]) -> dict[str, float]:
    import torch
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    name = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    tokenizer = AutoTokenizer.from_pretrained(name)
    model = AutoModelForSequenceClassification.from_pretrained(name)

    def create_batches(texts: list[str], labels: list[str]) -> list[dict]:
        """Return shuffled batches, bucketed by length to minimize padding."""
        pairs = sorted(zip(texts, labels, strict=True), key=lambda pair: len(pair[0]))
        groups = [pairs[start : start + BATCH_SIZE] for start in range(0, len(pairs), BATCH_SIZE)]
        return [
            dict(tokenizer([text for text, _ in group], truncation=True, padding=True, return_tensors="pt"))
            | {"labels": torch.tensor([int(label == "positive") for _, label in group])}
            for group in random.Random(0).sample(groups, len(groups))
        ]

    epoch_batches = create_batches(*train)
    optimizer = torch.optim.AdamW(model.parameters(), 2e-5, fused=True)
    timed_batches = epoch_batches[: int(sys.argv[2])] if len(sys.argv) > 2 else epoch_batches
    start_time = time.perf_counter()
    model.train()
    for batch in timed_batches:
        model(**batch).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    subword_counts = [
        sum(batch["input_ids"].numel() for batch in batches) for batches in (epoch_batches, timed_batches)
    ]
    result = {"epoch_seconds": (time.perf_counter() - start_time) * subword_counts[0] / subword_counts[1]}
    if timed_batches is epoch_batches:
        with torch.inference_mode():
            correct_count = sum(
                (model.eval()(**batch).logits.argmax(1) == batch["labels"]).sum() for batch in create_batches(*dev)
            )
        result["accuracy"] = int(correct_count) / len(dev[0])
    return result


trainer = fine_tune_bundled_model if importlib.util.find_spec("tensorflow") else fine_tune_distilbert
print(json.dumps(trainer(sample_reviews("train", 2000), sample_reviews("dev", 1000))))
