"""Time one predictor on files of texts, and print JSON. Usage: PREDICTOR WORK_DIRECTORY ROUNDS TEXTS.txt...

Our predictors run in the package's environment, and the peers in theirs. Threads are the default unless named.
"""

import json
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

DISTILBERT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
DISTILBERT_BATCH_SIZE = 32
LATENCY_TEXT_COUNT = 100

type Predictor = Callable[[list[str]], list[float]]  # Returns each text's P(positive | not neutral).


def compute_positive_probabilities(probabilities: np.ndarray) -> list[float]:  # [texts, 5]
    return (probabilities[:, 3:].sum(1) / (probabilities[:, [0, 1, 3, 4]].sum(1) + 1e-9)).tolist()


def load_api(_: Path) -> Predictor:
    import sentiment_tf

    model = sentiment_tf.load()
    zeros = dict.fromkeys(model.classes, 0)
    return lambda texts: compute_positive_probabilities(
        np.array([list((record["probabilities"] or zeros).values()) for record in model.predict(texts)])
    )


def load_api_one_intra_op_thread(work_directory: Path) -> Predictor:
    import tensorflow as tf

    tf.config.threading.set_intra_op_parallelism_threads(1)
    return load_api(work_directory)


def load_saved_model(work_directory: Path) -> Predictor:
    import tensorflow as tf

    model = tf.saved_model.load(work_directory / "saved_model")
    return lambda texts: compute_positive_probabilities(
        model.signatures["serving_default"](text=tf.constant(texts))["probabilities"].numpy()
    )


def load_onnx(work_directory: Path) -> Predictor:
    import onnxruntime

    session = onnxruntime.InferenceSession(work_directory / "onnx" / "model.onnx")
    return lambda texts: compute_positive_probabilities(session.run(["probabilities"], {"text": texts})[0])


def create_sorted_batch_predictor(compute_logits: Callable[[dict[str, np.ndarray]], np.ndarray]) -> Predictor:
    """Return a DistilBERT predictor that sorts texts by length, which minimizes padding."""
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(DISTILBERT)

    def predict_texts(texts: list[str]) -> list[float]:
        input_ids = tokenizer(texts, truncation=True)["input_ids"]
        order = np.argsort(list(map(len, input_ids)))
        probabilities = np.zeros(len(texts))
        for indices in np.array_split(order, range(DISTILBERT_BATCH_SIZE, len(texts), DISTILBERT_BATCH_SIZE)):
            batch = tokenizer.pad({"input_ids": [input_ids[index] for index in indices]}, return_tensors="np")
            probabilities[indices] = 1 / (1 + np.exp(compute_logits(dict(batch)) @ [1, -1]))
        return probabilities.tolist()

    return predict_texts


def load_distilbert(_: Path) -> Predictor:
    import torch
    from transformers import AutoModelForSequenceClassification

    model = AutoModelForSequenceClassification.from_pretrained(DISTILBERT).eval()

    @torch.inference_mode()
    def compute_logits(batch: dict[str, np.ndarray]) -> np.ndarray:
        """Return `[texts, 2]` logits for `[texts, subwords]` inputs."""
        return model(**{name: torch.from_numpy(values) for name, values in batch.items()}).logits.numpy()

    return create_sorted_batch_predictor(compute_logits)


def load_distilbert_int8(work_directory: Path) -> Predictor:
    import onnxruntime

    path = work_directory / "distilbert-int8.onnx"
    if not path.exists():
        import torch
        from onnxruntime.quantization import quantize_dynamic
        from transformers import AutoModelForSequenceClassification

        model = AutoModelForSequenceClassification.from_pretrained(DISTILBERT, attn_implementation="eager").eval()
        input_names = ["input_ids", "attention_mask"]
        inputs = (torch.ones(2, 4).long(), torch.ones(2, 4).tril(2).long())
        dynamic_axes = {name: {0: "batch", 1: "subwords"} for name in input_names}
        float_path = work_directory / "distilbert.onnx"
        torch.onnx.export(model, inputs, float_path, input_names=input_names, dynamic_axes=dynamic_axes, dynamo=False)
        quantize_dynamic(float_path, path)
    session = onnxruntime.InferenceSession(path)
    return create_sorted_batch_predictor(lambda batch: session.run(None, batch)[0])


def load_vader(_: Path) -> Predictor:
    from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

    analyzer = SentimentIntensityAnalyzer()
    return lambda texts: [(1 + analyzer.polarity_scores(text)["compound"]) / 2 for text in texts]


def measure_latency(predict_texts: Predictor, text: str) -> float:
    start_time = time.perf_counter()
    predict_texts([text])
    return time.perf_counter() - start_time


LOADERS = {
    "api": load_api,
    "api_one_intra_op_thread": load_api_one_intra_op_thread,
    "saved_model": load_saved_model,
    "onnx": load_onnx,
    "distilbert": load_distilbert,
    "distilbert_int8": load_distilbert_int8,
    "vader": load_vader,
}
predictor = LOADERS[sys.argv[1]](Path(sys.argv[2]))
round_count = int(sys.argv[3])
results = {}
for texts_path in map(Path, sys.argv[4:]):
    texts = texts_path.read_text(encoding="utf-8").splitlines()
    predictor(texts[: len(texts) // 10 + 1])
    result = {"rates": []}
    results[texts_path.stem] = result
    for _ in range(round_count):
        round_start_time = time.perf_counter()
        result["positive_probabilities"] = predictor(texts)
        result["rates"].append(len(texts) / (time.perf_counter() - round_start_time))
    if texts_path.stem == "treebank":
        result["latencies"] = [
            statistics.mean(measure_latency(predictor, line) for line in texts[:LATENCY_TEXT_COUNT])
            for _ in range(round_count + 1)
        ][1:]
print(json.dumps(results))
