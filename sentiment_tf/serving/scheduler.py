"""Dynamic batching of concurrent requests, between an asyncio event loop and the model's worker threads."""

import asyncio
import itertools
import operator
import queue
import threading
import traceback
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sentiment_tf.inference.base_predictor import BasePredictor
from sentiment_tf.inference.batching import Signal, estimate_cost, iterate_batches
from sentiment_tf.inference.decoding import create_empty_prediction
from sentiment_tf.logs import logger
from sentiment_tf.predictions import Prediction
from sentiment_tf.serving.metrics import ServerMetrics

MAX_SHORT_JOB_COST = 4_000  # A costlier job has its own queue and worker, so that it never delays a short one.
_MAX_JOB_COST = 30_000  # Lower than the API's batch, since it bounds the wait for a worker.
_MAX_BATCH_COST = 3_500  # For merged jobs. With more, one worker takes every client's job while the others idle.


class _Job(NamedTuple):
    """At most one batch of a request's texts."""

    texts: tuple[str | None, ...]
    future: asyncio.Future[list[Prediction]]


class BatchScheduler:
    """Runs whatever is queued as soon as a worker is free, so batches grow with the load and no timer adds latency."""

    def __init__(self, predictor: BasePredictor, metrics: ServerMetrics, worker_count: int) -> None:
        """`worker_count` threads run the short jobs, and one the long jobs."""
        self._predictor = predictor
        self._metrics = metrics
        # Keyed by `(is_long, include_aspects)`.
        self._queues = {key: queue.SimpleQueue[_Job | Signal]() for key in itertools.product((False, True), repeat=2)}
        self._workers = [
            threading.Thread(target=self._run_worker, args=(jobs, include_aspects), daemon=True)
            for (is_long, include_aspects), jobs in self._queues.items()
            for _ in range(1 if is_long else worker_count)
        ]

    def start_workers(self) -> None:
        for worker in self._workers:
            worker.start()

    def stop_workers(self) -> None:
        for jobs in self._queues.values():
            jobs.put(Signal.END)
        for worker in self._workers:
            worker.join()

    async def predict(self, texts: Sequence[str | None], include_aspects: bool) -> list[Prediction]:
        """Return a prediction for each text. A large request queues one job at a time, so large requests interleave."""
        predictions: list[Prediction] = []
        for batch in iterate_batches(texts, max_cost=_MAX_JOB_COST):
            job = _Job(tuple(batch), asyncio.get_running_loop().create_future())
            self._queues[estimate_cost(job.texts) > MAX_SHORT_JOB_COST, include_aspects].put(job)
            predictions += await job.future
        return predictions

    def _run_worker(self, jobs: queue.SimpleQueue[_Job | Signal], include_aspects: bool) -> None:
        for batch in iterate_batches(_iterate_jobs(jobs), operator.attrgetter("texts"), _MAX_BATCH_COST):
            if batch:
                predictions = self._predict_isolated([text for job in batch for text in job.texts], include_aspects)
                self._metrics.batch_size.observe(len(predictions))
                self._metrics.texts.inc(len(predictions))
                self._metrics.text_errors.inc(sum("error" in prediction for prediction in predictions))
                batch[0].future.get_loop().call_soon_threadsafe(_resolve_jobs, batch, predictions)

    def _predict_isolated(self, texts: list[str | None], include_aspects: bool) -> list[Prediction]:
        """Predict a batch. If the model raises an exception, bisect it, so that only the text at fault fails."""
        try:
            return self._predictor.predict_batch(texts, include_aspects=include_aspects)
        except Exception as error:
            if len(texts) == 1:
                # The exception's message is left out, since it may quote the text.
                stack = "".join(traceback.format_tb(error.__traceback__))
                logger.error("The model raised %s on a text:\n%s", type(error).__name__, stack)
                prediction = create_empty_prediction(texts[0] or "", f"the model raised {type(error).__name__}")
                return [{**prediction, "aspects": []} if include_aspects else prediction]
        middle = len(texts) // 2
        return self._predict_isolated(texts[:middle], include_aspects) + self._predict_isolated(
            texts[middle:], include_aspects
        )


def _iterate_jobs(jobs: queue.SimpleQueue[_Job | Signal]) -> Iterator[_Job | Signal]:
    """Yield each job that is not cancelled, and `Signal.FLUSH` whenever the queue runs empty."""
    job = jobs.get()
    while not isinstance(job, Signal):
        if not job.future.cancelled():
            yield job
        try:
            job = jobs.get_nowait()
        except queue.Empty:
            yield Signal.FLUSH
            job = jobs.get()
    jobs.put(Signal.END)  # For the queue's other workers.


def _resolve_jobs(jobs: list[_Job], predictions: list[Prediction]) -> None:
    start = 0
    for job in jobs:
        end = start + len(job.texts)
        if not job.future.cancelled():
            job.future.set_result(predictions[start:end])
        start = end
