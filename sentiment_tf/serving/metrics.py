"""The server's Prometheus metrics."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

_DURATION_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)
_BATCH_SIZE_BUCKETS = (1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024)


class ServerMetrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self.requests = Counter(
            "sentiment_requests", "Prediction requests, by HTTP status.", ["status"], registry=self.registry
        )
        self.request_duration = Histogram(
            "sentiment_request_duration_seconds",
            "Time from a prediction request's headers to its response.",
            buckets=_DURATION_BUCKETS,
            registry=self.registry,
        )
        self.texts = Counter("sentiment_texts", "Texts that were given to the model.", registry=self.registry)
        self.text_errors = Counter("sentiment_text_errors", "Texts whose record has an error.", registry=self.registry)
        self.batch_size = Histogram(
            "sentiment_batch_size", "Texts in each model call.", buckets=_BATCH_SIZE_BUCKETS, registry=self.registry
        )
        self.queue_bytes = Gauge(
            "sentiment_queue_bytes", "Size of the requests in progress, as the limit counts it.", registry=self.registry
        )
