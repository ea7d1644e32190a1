"""The ASGI application of the `serve` command."""

import asyncio
import contextlib
import json
import time
from collections.abc import AsyncIterator, Awaitable
from http import HTTPStatus
from typing import Annotated, Literal, TypedDict

import prometheus_client
import pydantic
from fastapi import FastAPI, Request, Response
from fastapi.responses import PlainTextResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from sentiment_tf.inference.base_predictor import BasePredictor
from sentiment_tf.limits import RequestLimits
from sentiment_tf.predictions import Prediction
from sentiment_tf.serving.metrics import ServerMetrics
from sentiment_tf.serving.scheduler import MAX_SHORT_JOB_COST, BatchScheduler

_REQUEST_OVERHEAD_BYTES = 1024  # What a request counts against `max_queue_bytes` besides its body.
_SHORT_REQUEST_HEADROOM = 1.25  # Short requests may exceed `max_queue_bytes`, so that long ones can't lock them out.
_CLIENT_CLOSED_REQUEST = 499  # nginx's convention. It appears only in the metrics.
_ERROR_DESCRIPTIONS = {
    HTTPStatus.REQUEST_TIMEOUT: "The body did not arrive in time.",
    HTTPStatus.REQUEST_ENTITY_TOO_LARGE: "The body is too large.",
    HTTPStatus.UNPROCESSABLE_CONTENT: "The body is invalid or has too many texts, or the model has no aspects.",
    HTTPStatus.SERVICE_UNAVAILABLE: "The queue is full. Retry later.",
}
_encode_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode  # Escapes lone surrogates too.


class PredictResponse(TypedDict):
    predictions: list[Prediction]


class HealthResponse(TypedDict):
    status: Literal["ok"]
    classes: list[str]
    has_aspects: bool


class ErrorResponse(TypedDict):
    error: str


def create_app(predictor: BasePredictor, limits: RequestLimits, worker_count: int) -> FastAPI:
    """Return the application, which serves `predictor` from its own worker threads."""
    metrics = ServerMetrics()
    scheduler = BatchScheduler(predictor, metrics, worker_count)
    endpoint = _PredictEndpoint(scheduler, metrics, limits, predictor.has_aspects)

    @contextlib.asynccontextmanager
    async def run_workers(_: FastAPI) -> AsyncIterator[None]:
        scheduler.start_workers()
        yield
        await asyncio.to_thread(scheduler.stop_workers)  # The loop must stay free to send the last responses.

    app = FastAPI(
        title="sentiment_tf",
        version="1",
        lifespan=run_workers,
        docs_url=None,  # Both documentation pages load scripts from a CDN.
        redoc_url=None,
        telemetry={"auto_configure": False, "logs": False, "metrics": False, "tracing": False},
    )
    request_body = {"content": {"application/json": {"schema": endpoint.request_schema}}, "required": True}
    app.add_api_route(
        "/v1/predict",
        endpoint.handle_request,
        methods=["POST"],
        name="predict",
        operation_id="predict",
        description="Return a record for each text, in order. A text that can't be used has an `error` in its record.",
        response_model=PredictResponse,
        responses={
            status.value: {"model": ErrorResponse, "description": description}
            for status, description in _ERROR_DESCRIPTIONS.items()
        },
        openapi_extra={"requestBody": request_body},
    )

    @app.get("/health", operation_id="getHealth")
    @app.api_route("/health", methods=["GET", "HEAD"], include_in_schema=False)
    async def get_health() -> HealthResponse:
        """Report that the model is loaded."""
        return HealthResponse(status="ok", classes=list(predictor.classes), has_aspects=predictor.has_aspects)

    @app.get("/metrics", operation_id="getMetrics", response_class=PlainTextResponse)
    async def get_metrics() -> Response:
        """Return the metrics in Prometheus's text format."""
        content = prometheus_client.generate_latest(metrics.registry)
        return Response(content, media_type=prometheus_client.CONTENT_TYPE_PLAIN_0_0_4)

    @app.exception_handler(HTTPException)
    async def handle_routing_error(_: Request, error: HTTPException) -> Response:
        error.detail += "; the routes are POST /v1/predict and GET /health, /metrics and /openapi.json"
        return _create_error_response(error)

    return app


class _PredictEndpoint:
    """Reads the body itself, to count each chunk against the queue's limit before it is buffered."""

    def __init__(
        self, scheduler: BatchScheduler, metrics: ServerMetrics, limits: RequestLimits, has_aspects: bool
    ) -> None:
        self._scheduler = scheduler
        self._metrics = metrics
        self._limits = limits
        self._has_aspects = has_aspects
        self._queue_bytes = 0
        metrics.queue_bytes.set_function(lambda: self._queue_bytes)

        class PredictRequest(pydantic.BaseModel, strict=True, extra="forbid"):
            texts: Annotated[list[str | None], pydantic.Field(max_length=limits.max_texts, fail_fast=True)]
            aspects: bool = pydantic.Field(False, description="Whether to extract each text's aspects.")

        self._request_model = PredictRequest
        self.request_schema = PredictRequest.model_json_schema()

    async def handle_request(self, request: Request) -> Response:
        start_time = time.perf_counter()
        body = bytearray()
        self._queue_bytes += _REQUEST_OVERHEAD_BYTES
        try:
            await self._read_body(request, body)
            pending = self._scheduler.predict(*self._parse_body(body))
            if len(body) > MAX_SHORT_JOB_COST:  # A short request costs less than watching its connection would.
                pending = _cancel_on_disconnect(pending, request)
            response = Response(_encode_json({"predictions": await pending}), media_type="application/json")
        except HTTPException as error:
            response = _create_error_response(error)
        except ClientDisconnect:
            response = Response(status_code=_CLIENT_CLOSED_REQUEST)
        except asyncio.CancelledError:  # Uvicorn cancels a request only when its shutdown times out.
            response = _create_error_response(HTTPException(HTTPStatus.SERVICE_UNAVAILABLE, "The server has stopped"))
        finally:
            self._queue_bytes -= _REQUEST_OVERHEAD_BYTES + len(body)
        self._metrics.requests.labels(int(response.status_code)).inc()
        self._metrics.request_duration.observe(time.perf_counter() - start_time)
        return response

    async def _read_body(self, request: Request, body: bytearray) -> None:
        """Append the request's body to `body`, and count it in `_queue_bytes`."""
        self._check_capacity(0, int(request.headers.get("content-length", 0)))
        try:
            async with asyncio.timeout(self._limits.body_timeout_seconds):
                async for chunk in request.stream():
                    if chunk:
                        self._check_capacity(len(body), len(chunk))
                        body += chunk
                        self._queue_bytes += len(chunk)
        except TimeoutError:
            message = f"The body did not arrive within {self._limits.body_timeout_seconds:g} seconds"
            raise HTTPException(HTTPStatus.REQUEST_TIMEOUT, message, {"Connection": "close"}) from None

    def _check_capacity(self, received_bytes: int, further_bytes: int) -> None:
        body_bytes = received_bytes + further_bytes
        if body_bytes > self._limits.max_body_bytes:
            message = f"The body may have at most {self._limits.max_body_bytes:,} bytes; send fewer texts in a request"
            raise HTTPException(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, message)
        capacity = self._limits.max_queue_bytes * (_SHORT_REQUEST_HEADROOM if body_bytes <= MAX_SHORT_JOB_COST else 1)
        is_only_request = self._queue_bytes == _REQUEST_OVERHEAD_BYTES + received_bytes
        if self._queue_bytes + further_bytes > capacity and not is_only_request:
            message = f"The queue is full, at {self._limits.max_queue_bytes:,} bytes; retry later"
            raise HTTPException(HTTPStatus.SERVICE_UNAVAILABLE, message, {"Retry-After": "1"})

    def _parse_body(self, body: bytearray) -> tuple[list[str | None], bool]:
        """Return `texts` and `aspects`. Pydantic's JSON parser would reject a whole body for one lone surrogate."""
        try:
            parsed = self._request_model.model_validate(json.loads(body))
        except pydantic.ValidationError as error:
            details = error.errors(include_input=False)[0]
            location = ".".join(map(str, details["loc"]))
            cause = "Too many items" if details["type"] == "too_long" else details["msg"]
            message = f"{location}: {cause}" if location else "The body must be a JSON object"
        except (ValueError, RecursionError) as error:
            message = f"The body is not valid JSON: {error}"
        else:
            if self._has_aspects or not parsed.aspects:
                return parsed.texts, parsed.aspects
            raise HTTPException(HTTPStatus.UNPROCESSABLE_CONTENT, "aspects: This model has no aspect head")
        usage = f'Send {{"texts": ["..."], "aspects": false}}, with at most {self._limits.max_texts:,} texts'
        raise HTTPException(HTTPStatus.UNPROCESSABLE_CONTENT, f"{message}. {usage}")


async def _cancel_on_disconnect[Result](pending: Awaitable[Result], request: Request) -> Result:
    """Return the result of `pending`, or cancel it and raise `ClientDisconnect`. The body must have been read."""
    result = asyncio.ensure_future(pending)
    disconnect = asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([result, disconnect], return_when=asyncio.FIRST_COMPLETED)
        if not result.done():
            raise ClientDisconnect
        return result.result()
    finally:
        result.cancel()
        disconnect.cancel()


def _create_error_response(error: HTTPException) -> Response:
    content = _encode_json(ErrorResponse(error=error.detail))
    return Response(content, error.status_code, error.headers, "application/json")
