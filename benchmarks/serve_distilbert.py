"""Serve DistilBERT in int8 ONNX with our server and batching. Usage: python serve_distilbert.py MODEL.onnx THREADS"""

import sys
from collections.abc import Sequence

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

from sentiment_tf.data.label_scale import LabelScale
from sentiment_tf.evaluation.metrics import compute_softmax
from sentiment_tf.inference.base_predictor import BasePredictor, ModelInput
from sentiment_tf.inference.decoding import decode_predictions
from sentiment_tf.inference.outputs import SpanOutputs, TextOutputs
from sentiment_tf.limits import RequestLimits
from sentiment_tf.predictions import Prediction
from sentiment_tf.serving.server import open_listener, run_server

TOKENIZER_NAME = "distilbert/distilbert-base-uncased"  # The fine-tuned model has the same vocabulary.
MAX_PADDED_TEXTS = 8  # Texts arrive sorted by length, so small groups waste little on padding.
MAX_TOKENS = 512
NO_SENTENCES = SpanOutputs(np.zeros(0, int), np.zeros((0, 2), int), np.zeros((0, 2)))


class DistilBertPredictor(BasePredictor):
    def __init__(self, path: str, thread_count: int) -> None:
        super().__init__(LabelScale.from_names(("negative", "positive")), has_aspects=False)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = thread_count
        self._session = onnxruntime.InferenceSession(path, options)
        self._tokenizer = Tokenizer.from_pretrained(TOKENIZER_NAME)

    def _run_model(
        self,
        inputs: Sequence[ModelInput],
        include_phrases: bool,
        include_aspects: bool,
        requested_aspects: np.ndarray | None,
    ) -> list[Prediction]:
        texts = list(map(str, inputs))
        logits = []
        for start in range(0, len(texts), MAX_PADDED_TEXTS):
            id_lists = [
                self._tokenizer.encode(text).ids[:MAX_TOKENS] for text in texts[start : start + MAX_PADDED_TEXTS]
            ]
            width = max(map(len, id_lists))
            input_ids = np.array([ids + [0] * (width - len(ids)) for ids in id_lists], np.int64)
            feeds = {"input_ids": input_ids, "attention_mask": (input_ids > 0).astype(np.int64)}
            logits.append(self._session.run(None, feeds)[0])
        outputs = TextOutputs(compute_softmax(np.concatenate(logits)), np.full(len(texts), ""), NO_SENTENCES)
        return decode_predictions(texts, outputs, self.scale)


if __name__ == "__main__":
    run_server(DistilBertPredictor(sys.argv[1], int(sys.argv[2])), open_listener("127.0.0.1", 0), RequestLimits())
