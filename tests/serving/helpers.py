"""A scripted predictor, and servers and clients on the loopback interface."""

import contextlib
import http.client
import json
import subprocess
import sys
import threading
import time

import numpy as np
from prometheus_client.parser import text_string_to_metric_families

from sentiment_tf.data.label_scale import LabelScale
from sentiment_tf.inference.base_predictor import BasePredictor
from sentiment_tf.inference.decoding import decode_predictions
from sentiment_tf.inference.outputs import SpanOutputs, TextOutputs
from sentiment_tf.limits import RequestLimits
from sentiment_tf.serving.server import create_server, open_listener
from tests.helpers.files import REPOSITORY_ROOT

TIMEOUT_SECONDS = 120


class ScriptedPredictor(BasePredictor):
    """A text is positive if it has "good". "block" waits for `release`, "slow" sleeps, and "crash" raises."""

    def __init__(self):
        super().__init__(LabelScale.from_names(("negative", "positive")), has_aspects=False)
        self.batches = []
        self.blocked = threading.Event()
        self.release = threading.Event()

    def _run_model(self, inputs, include_phrases, include_aspects, requested_aspects):
        self.batches.append(list(inputs))
        for text in inputs:
            if "crash" in text:
                raise RuntimeError(text)
            if "block" in text:
                self.blocked.set()
                assert self.release.wait(TIMEOUT_SECONDS)
            if "slow" in text:
                time.sleep(0.05)
        probabilities = np.array([[0.1, 0.9] if "good" in text else [0.9, 0.1] for text in inputs])
        sentences = SpanOutputs(np.zeros(0, int), np.zeros((0, 2), int), np.zeros((0, 2)))
        return decode_predictions(inputs, TextOutputs(probabilities, np.full(len(inputs), ""), sentences), self.scale)


class Client:
    def __init__(self, port, server=None):
        self.port = port
        self.server = server  # Set if it runs in this process.

    def open_connection(self):
        return contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=TIMEOUT_SECONDS))

    def send_request(self, method, path, body=None):
        """Return the status and the body."""
        with self.open_connection() as connection:
            connection.request(method, path, body)
            response = connection.getresponse()
            return response.status, response.read()

    def post_body(self, body):
        status, content = self.send_request("POST", "/v1/predict", body)
        return status, json.loads(content)

    def predict_texts(self, texts, **options):
        status, content = self.post_body(json.dumps({"texts": texts, **options}))
        assert status == 200, content
        return content["predictions"]

    def get_metric(self, name, **labels):
        families = text_string_to_metric_families(self.send_request("GET", "/metrics")[1].decode())
        samples = (sample for family in families for sample in family.samples)
        return next((sample.value for sample in samples if (sample.name, sample.labels) == (name, labels)), 0)


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


@contextlib.contextmanager
def serve_in_thread(predictor, worker_count=1, **limits):
    server = create_server(predictor, RequestLimits(**limits), worker_count)
    with open_listener("127.0.0.1", 0) as listener:
        client = Client(listener.getsockname()[1], server)
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            wait_until(lambda: server.started)
            yield client
        finally:
            if isinstance(predictor, ScriptedPredictor):
                predictor.release.set()
            server.should_exit = True
            thread.join()


@contextlib.contextmanager
def serve_in_process(script, *arguments):
    """Run a Python script that starts a server, and yield its process and a client."""
    command = [sys.executable, "-c", script, *map(str, arguments)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, cwd=REPOSITORY_ROOT) as process:
        try:
            line = process.stderr.readline()
            if not line.startswith("Serving on http://127.0.0.1:"):
                process.kill()
                raise AssertionError(line + process.stderr.read())
            yield process, Client(int(line.rpartition(":")[2]))
        finally:
            process.kill()
