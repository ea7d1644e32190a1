"""The HTTP interface, on a real server on the loopback interface."""

import json
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from sentiment_tf import limits
from tests.serving.helpers import ScriptedPredictor, serve_in_process, serve_in_thread, wait_until

SCRIPTED_SERVER = """
from sentiment_tf.serving.server import open_listener, run_server
from tests.serving.helpers import RequestLimits, ScriptedPredictor
run_server(ScriptedPredictor(), open_listener("127.0.0.1", 0), RequestLimits())
"""


@pytest.fixture(scope="module")
def client():
    with serve_in_thread(ScriptedPredictor(), max_body_bytes=1000, max_texts=3, body_timeout_seconds=60) as client:
        yield client


@pytest.fixture
def predictor():
    return ScriptedPredictor()


@pytest.fixture
def pool():
    with ThreadPoolExecutor(16) as pool:
        yield pool


def get_labels(predictions):
    return [prediction["label"] for prediction in predictions]


def send_headers(connection, content_length):
    connection.putrequest("POST", "/v1/predict")
    connection.putheader("Content-Length", content_length)
    connection.endheaders()


def test_predict_returns_api_records(bundled_model):
    texts = ["The plot was dull, but the cast was superb. Go!", "", "Café 👍🏽", "a\0b is good", "cut \ud83d", None]
    texts += ["x" * (limits.MAX_TEXT_CHARACTERS + 1), "这个电影很好看，我非常喜欢"]  # fmt: skip
    with serve_in_thread(bundled_model.predictor) as client:
        predictions = client.predict_texts(texts)
        assert client.predict_texts(texts[:1], aspects=True) == bundled_model.aspects(texts[:1])
    expected = bundled_model.predict(texts)
    assert ["error" in prediction for prediction in predictions] == [False] * 4 + [True] * 4
    assert predictions == expected


@pytest.mark.parametrize(
    ("body", "location"),
    [
        (b"", "JSON"),
        (b'{"texts": ["caf\xe9"]}', "JSON"),
        (b'["good"]', "JSON object"),
        (b'{"text": "good"}', "texts:"),
        (b'{"texts": "good"}', "texts:"),
        (b'{"texts": ["good", 7]}', "texts.1:"),
        (b'{"texts": ["a", "b", "c", "d"]}', "at most 3 texts"),
        (b'{"texts": [], "aspect": true}', "aspect:"),
        (b'{"texts": [], "\\ud83d": true}', "texts"),
        (b'{"texts": [], "aspects": "yes"}', "aspects:"),
        (b'{"texts": ["good"], "aspects": true}', "aspects:"),
    ],
)
def test_invalid_body_gets_422(client, body, location):
    status, content = client.post_body(body)
    assert status == 422
    assert location in content["error"]


def test_requests_at_limits_succeed(client):
    assert client.predict_texts([]) == []
    assert get_labels(client.predict_texts(["good", "bad", "good"])) == ["positive", "negative", "positive"]
    assert client.post_body(b'{"texts": ["good"]}'.ljust(1000))[0] == 200


def test_large_body_gets_413_before_it_is_sent(client):
    with client.open_connection() as connection:
        send_headers(connection, 1001)
        response = connection.getresponse()
        assert response.status == 413
        assert "1,000 bytes" in json.load(response)["error"]


def test_large_chunked_body_gets_413(client):
    assert client.post_body(iter([b" " * 600, b" " * 600]))[0] == 413
    assert client.get_metric("sentiment_queue_bytes") == 0


def test_unknown_route_and_method_get_json_errors(client):
    for path, expected_status in (("/docs", 404), ("/redoc", 404), ("/v1/predict", 405)):
        status, content = client.send_request("GET", path)
        assert (status, list(json.loads(content))) == (expected_status, ["error"])


def test_health_reports_model(client):
    status, content = client.send_request("GET", "/health")
    assert status == client.send_request("HEAD", "/health")[0] == 200
    assert json.loads(content) == {"status": "ok", "classes": ["negative", "positive"], "has_aspects": False}


def test_stalled_upload_gets_408(predictor):
    with serve_in_thread(predictor, body_timeout_seconds=0.05) as client, client.open_connection() as connection:
        send_headers(connection, 100)
        assert connection.getresponse().status == 408


def test_concurrent_requests_share_one_batch(predictor, pool):
    with serve_in_thread(predictor) as client:
        blocking = pool.submit(client.predict_texts, ["block"])
        assert predictor.blocked.wait()
        texts = [[f"good {index}", f"bad {index}"] for index in range(8)]
        futures = [pool.submit(client.predict_texts, pair) for pair in texts]
        expected_bytes = sum(1024 + len(json.dumps({"texts": request})) for request in [["block"], *texts])
        wait_until(lambda: client.get_metric("sentiment_queue_bytes") == expected_bytes)
        predictor.release.set()
        for pair, future in zip(texts, futures, strict=True):
            assert [prediction["text"] for prediction in future.result()] == pair
            assert get_labels(future.result()) == ["positive", "negative"]
        blocking.result()
        assert len(predictor.batches[-1]) == 16
        assert client.get_metric("sentiment_requests_total", status="200") == 9
        assert client.get_metric("sentiment_texts_total") == client.get_metric("sentiment_batch_size_sum") == 17
        assert client.get_metric("sentiment_request_duration_seconds_count") == 9


def test_parallel_workers_return_each_request_its_own_texts(predictor, pool):
    requests = [[f"text {index}"] for index in range(200)]
    with serve_in_thread(predictor, worker_count=3) as client:
        assert [[prediction["text"]] for (prediction,) in pool.map(client.predict_texts, requests)] == requests


def test_long_request_neither_delays_nor_locks_out_short_ones(predictor, pool):
    long_body = json.dumps({"texts": ["block " * 2000]})
    with serve_in_thread(predictor, max_queue_bytes=len(long_body) + 1024) as client:
        blocking = pool.submit(client.post_body, long_body)
        assert predictor.blocked.wait()
        assert get_labels(client.predict_texts(["good"])) == ["positive"]
        with client.open_connection() as connection:
            send_headers(connection, len(long_body))
            response = connection.getresponse()
            assert (response.status, response.headers["Retry-After"]) == (503, "1")
            assert list(json.load(response)) == ["error"]
        assert not blocking.done()
        predictor.release.set()
        assert blocking.result()[0] == client.post_body(long_body)[0] == 200


def test_full_queue_rejects_short_requests(predictor, pool):
    with serve_in_thread(predictor, max_queue_bytes=1) as client:
        blocking = pool.submit(client.predict_texts, ["block"])
        assert predictor.blocked.wait()
        assert client.post_body(b'{"texts": ["good"]}')[0] == 503
        predictor.release.set()
        assert get_labels(blocking.result()) == ["negative"]


def test_disconnect_frees_queue_and_skips_remaining_texts(predictor):
    with serve_in_thread(predictor) as client:
        with client.open_connection() as connection:
            send_headers(connection, 100)
            connection.send(b'{"texts"')
        with client.open_connection() as connection:
            connection.request("POST", "/v1/predict", json.dumps({"texts": ["block " * 20_000, "abandoned"]}))
            assert predictor.blocked.wait()
        wait_until(lambda: client.get_metric("sentiment_requests_total", status="499") == 2)
        assert client.get_metric("sentiment_queue_bytes") == 0
        predictor.release.set()
        assert get_labels(client.predict_texts(["good " * 20_000])) == ["positive"]
    assert not any("abandoned" in batch for batch in predictor.batches)


def test_sigterm_finishes_requests_and_log_has_no_text():
    with serve_in_process(SCRIPTED_SERVER) as (process, client):
        predictions = client.predict_texts(["good secret", "crash secret", "bad secret"])
        assert get_labels(predictions) == ["positive", None, "negative"]
        assert "RuntimeError" in predictions[1]["error"]
        assert client.send_request("GET", "/health?secret")[0] == 200

        connections = [client.open_connection().thing for _ in range(12)]
        bodies = [json.dumps({"texts": [f"slow good secret {index}"]}).encode() for index in range(12)]
        for connection, body in zip(connections, bodies, strict=True):
            send_headers(connection, len(body))
        wait_until(lambda: client.get_metric("sentiment_queue_bytes") == 12 * 1024)
        for connection, body in zip(connections, bodies, strict=True):
            connection.send(body)
        process.send_signal(signal.SIGTERM)
        for connection in connections:
            assert get_labels(json.load(connection.getresponse())["predictions"]) == ["positive"]
            connection.close()
        assert process.wait() == 0
        log = process.stderr.read()
    assert "RuntimeError" in log
    assert "secret" not in log


def test_shutdown_timeout_gives_503(predictor, pool, monkeypatch):
    monkeypatch.setattr("sentiment_tf.serving.server._SHUTDOWN_TIMEOUT_SECONDS", 0)
    with serve_in_thread(predictor) as client:
        blocking = pool.submit(client.post_body, b'{"texts": ["block"]}')
        assert predictor.blocked.wait()
        client.server.should_exit = True
        assert blocking.result()[0] == 503


def test_schemathesis_finds_no_failure(bundled_model, tmp_path):
    with serve_in_thread(bundled_model.predictor) as client:
        options = ["--seed=1", "--max-examples=25", "--checks=all", "--generation-database=none"]
        url = f"http://127.0.0.1:{client.port}/openapi.json"
        command = [sys.executable, "-m", "schemathesis.cli", "run", url, *options]
        result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
        assert result.returncode == 0, result.stdout[-4000:]
        assert client.get_metric("sentiment_requests_total", status="200") > 5
        assert client.get_metric("sentiment_requests_total", status="422") > 5
