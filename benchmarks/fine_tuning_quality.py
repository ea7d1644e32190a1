"""Compare fine-tuning on 1,250 sentences with TF-IDF and with a fine-tuned MiniLM, by test macro-F1 and CPU time.

The sentences are those of an aspect corpus whose aspects all have one polarity, which becomes the label. Each seed
samples its own training rows, and every method holds out a tenth of them for model selection. The process is pinned
to one core, and the time covers loading the starting model and training, but not imports.

Run `--method=minilm` with the peers' Python, which has PyTorch and transformers.
"""

import argparse
import copy
import gzip
import json
import os
import random
import statistics
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from sklearn.metrics import f1_score
from sklearn.model_selection import train_test_split

TRAINING_ROW_COUNT = 1250
CLASSES = ("negative", "neutral", "positive")
MINILM_NAME = "sentence-transformers/all-MiniLM-L6-v2"
MINILM_EPOCHS = 5
MINILM_BATCH_SIZE = 16
MINILM_LEARNING_RATE = 1e-4

type Rows = Sequence[tuple[str, str]]
type Classifier = Callable[[list[str]], Sequence[str]]
type Trainer = Callable[[Rows, int], Classifier]


def read_rows(path: Path) -> Rows:
    rows = []
    with gzip.open(path) as lines:
        for record in map(json.loads, lines):
            polarities = {aspect["label"] for aspect in record["aspects"]}
            if len(polarities) == 1:
                rows.append((record["text"], polarities.pop()))
    return rows


def split_columns(rows: Rows) -> tuple[list[str], list[str]]:
    return [text for text, _ in rows], [label for _, label in rows]


def split_off_dev(rows: Rows, seed: int) -> tuple[Rows, Rows]:
    return train_test_split(rows, test_size=0.1, random_state=seed, stratify=split_columns(rows)[1])


def compute_macro_f1(classifier: Classifier, rows: Rows) -> float:
    texts, labels = split_columns(rows)
    return 100 * f1_score(labels, classifier(texts), labels=CLASSES, average="macro")


def create_bundled_trainer(learns: bool = True) -> Trainer:
    """Without `learns`, the model is the starting point of fine-tuning: the bundled model with three classes."""
    import sentiment_tf
    import sentiment_tf.training.trainer

    def train_model(rows: Rows, seed: int) -> Classifier:
        settings = {} if learns else {"learning_rate": 0, "epochs": 1}
        model = sentiment_tf.train(split_columns(rows), init_from="bundled", seed=seed, **settings)
        return lambda texts: [prediction["label"] or "rejected" for prediction in model.predict(texts)]

    return train_model


def create_tfidf_trainer() -> Trainer:
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline, make_union

    def fit_pipeline(rows: Rows, penalty: float) -> Classifier:
        words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
        characters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
        regression = LogisticRegression(alpha=penalty, class_weight="balanced", max_iter=1000)
        return make_pipeline(make_union(words, characters), regression).fit(*split_columns(rows)).predict

    def train_model(rows: Rows, seed: int) -> Classifier:
        train_rows, dev_rows = split_off_dev(rows, seed)
        best_value = max((1, 0.1, 0.01), key=lambda value: compute_macro_f1(fit_pipeline(train_rows, value), dev_rows))
        return fit_pipeline(rows, best_value)

    return train_model


def create_minilm_trainer() -> Trainer:
    import torch
    from transformers import AutoModel, AutoTokenizer, get_linear_schedule_with_warmup

    torch.set_num_threads(1)

    def train_model(rows: Rows, seed: int) -> Classifier:
        torch.manual_seed(seed)
        rng = random.Random(seed)
        tokenizer = AutoTokenizer.from_pretrained(MINILM_NAME)
        encoder = AutoModel.from_pretrained(MINILM_NAME)
        head = torch.nn.Linear(encoder.config.hidden_size, len(CLASSES))
        model = torch.nn.ModuleList([encoder, head])

        def compute_logits(texts: list[str]) -> torch.Tensor:
            inputs = tokenizer(texts, padding=True, truncation=True, return_tensors="pt")
            mask = inputs["attention_mask"][..., None]
            return head((encoder(**inputs).last_hidden_state * mask).sum(1) / mask.sum(1))

        @torch.inference_mode()
        def classify_texts(texts: list[str]) -> list[str]:
            model.eval()
            batches = (compute_logits(texts[start : start + 32]) for start in range(0, len(texts), 32))
            return [CLASSES[index] for logits in batches for index in logits.argmax(1)]

        train_rows, dev_rows = split_off_dev(rows, seed)
        batch_starts = range(0, len(train_rows), MINILM_BATCH_SIZE)
        step_count = MINILM_EPOCHS * len(batch_starts)
        optimizer = torch.optim.AdamW(model.parameters(), MINILM_LEARNING_RATE, fused=True)
        schedule = get_linear_schedule_with_warmup(optimizer, step_count // 10, step_count)
        best_score = -1.0
        for _ in range(MINILM_EPOCHS):
            model.train()
            # Batches of similar lengths reduce padding, and the noise varies them between epochs.
            sorted_rows = sorted(train_rows, key=lambda row: len(row[0]) * rng.uniform(0.8, 1.2))
            for start in rng.sample(batch_starts, len(batch_starts)):
                texts, labels = split_columns(sorted_rows[start : start + MINILM_BATCH_SIZE])
                targets = torch.tensor(list(map(CLASSES.index, labels)))
                torch.nn.functional.cross_entropy(compute_logits(texts), targets).backward()
                optimizer.step()
                schedule.step()
                optimizer.zero_grad()
            if (score := compute_macro_f1(classify_texts, dev_rows)) > best_score:
                best_score = score
                best_state = copy.deepcopy(model.state_dict())
        model.load_state_dict(best_state)
        return classify_texts

    return train_model


TRAINER_FACTORIES: dict[str, Callable[[], Trainer]] = {
    "bundled": create_bundled_trainer,
    "bundled_untuned": lambda: create_bundled_trainer(learns=False),
    "tfidf": create_tfidf_trainer,
    "minilm": create_minilm_trainer,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="A directory with train.jsonl.gz and test.jsonl.gz.")
    parser.add_argument("--method", choices=TRAINER_FACTORIES, default="bundled")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    options = parser.parse_args()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    train_model = TRAINER_FACTORIES[options.method]()
    all_rows = read_rows(options.corpus / "train.jsonl.gz")
    test_rows = read_rows(options.corpus / "test.jsonl.gz")
    scores = []
    durations = []
    for seed in options.seeds:
        start_time = time.process_time()
        classifier = train_model(random.Random(seed).sample(all_rows, TRAINING_ROW_COUNT), seed)
        durations.append(time.process_time() - start_time)
        scores.append(compute_macro_f1(classifier, test_rows))
    print(
        f"{options.corpus.name}, {options.method}: macro-F1 {statistics.mean(scores):.1f} "
        f"({', '.join(f'{score:.1f}' for score in scores)}) on {len(test_rows):,} test rows, "
        f"{statistics.median(durations):.1f} CPU-seconds"
    )


if __name__ == "__main__":
    main()
