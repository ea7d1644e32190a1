"""One job of `onnx_export.py`. Usage: startup|rate|predict onnx|saved_model|api DIRECTORY TEXTS.json"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import onnxruntime

BATCH_SIZE = 500

type Predict = Callable[[list[str]], object]


def create_session(directory: str) -> onnxruntime.InferenceSession:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(Path(directory, "model.onnx"), options)


def load_export(export_format: str, directory: str) -> Predict:
    if export_format == "onnx":
        session = create_session(directory)
        return lambda texts: session.run(None, {"text": texts})
    import tensorflow as tf

    tf.config.threading.set_inter_op_parallelism_threads(1)
    tf.config.threading.set_intra_op_parallelism_threads(1)
    model = tf.saved_model.load(directory)
    return lambda texts: model.signatures["serving_default"](text=tf.constant(texts))


def measure_rate(predict: Predict, texts: list[str]) -> float:
    predict(texts[:BATCH_SIZE])
    start_time = time.perf_counter()
    for start in range(0, len(texts), BATCH_SIZE):
        predict(texts[start : start + BATCH_SIZE])
    return len(texts) / (time.perf_counter() - start_time)


def predict_with_onnx(directory: str, texts: list[str]) -> dict[str, list]:
    names = ["probabilities", "error", "phrase_text_index", "phrase_start", "phrase_end"]
    probabilities, errors, *columns = create_session(directory).run(names, {"text": texts, "phrases": np.array(True)})
    spans: list[list[list[int]]] = [[] for _ in texts]
    for text_index, *span in np.stack(columns, 1).tolist():
        spans[text_index].append(span)
    return {"probabilities": probabilities.tolist(), "errors": errors.tolist(), "spans": spans}


def predict_with_api(directory: str, texts: list[str]) -> dict[str, list]:
    import sentiment_tf

    model = sentiment_tf.load(directory)
    predictions = model.explain(texts)
    zeros = dict.fromkeys(model.classes, 0)
    return {
        "probabilities": [list((prediction["probabilities"] or zeros).values()) for prediction in predictions],
        "errors": [prediction.get("error") or "" for prediction in predictions],
        "spans": [
            [(phrase["start"], phrase["end"]) for sentence in prediction["sentences"] for phrase in sentence["phrases"]]
            for prediction in predictions
        ],
    }


def run_job(job: str, export_format: str, directory: str, texts_path: str) -> object:
    if job == "startup":
        load_export(export_format, directory)(["Not a bad journey at all."])
        return None
    texts = json.loads(Path(texts_path).read_text())
    if job == "rate":
        return measure_rate(load_export(export_format, directory), texts)
    return (predict_with_onnx if export_format == "onnx" else predict_with_api)(directory, texts)


if __name__ == "__main__":
    print(json.dumps(run_job(*sys.argv[1:])))
