"""The listening socket and the Uvicorn process of the `serve` command."""

import gc
import itertools
import signal
import socket

import uvicorn

from sentiment_tf.errors import InputError, Setting
from sentiment_tf.inference.base_predictor import BasePredictor
from sentiment_tf.inference.batching import MAX_SMALL_BATCH_CHARACTERS
from sentiment_tf.limits import RequestLimits
from sentiment_tf.logs import log
from sentiment_tf.runtime import get_cpu_count
from sentiment_tf.serving.http import create_app

_LISTEN_BACKLOG = 2048
_MAX_WORKER_COUNT = 4  # More workers mean smaller batches, each with the fixed cost of a model call.
_KEEP_ALIVE_SECONDS = 75  # Longer than the usual 60 of a load balancer, which must be the one to close.
_SHUTDOWN_TIMEOUT_SECONDS = 120
_WARM_UP_TEXT = "The room was small. The staff were lovely. "


class _Server(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        log(f"Stopping; requests in progress: {len(self.server_state.tasks):,}")
        await super().shutdown(sockets)


def open_listener(host: str, port: int) -> socket.socket:
    """Bind and listen, so that a used port is reported before the model loads. Port 0 picks a free one."""
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=_LISTEN_BACKLOG
        )
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (")[0]
        raise InputError(
            t"Can't listen on {host}, port {port}: {cause}; pass another {Setting('host')} or {Setting('port')}"
        ) from error


def create_server(predictor: BasePredictor, limits: RequestLimits, worker_count: int) -> uvicorn.Server:
    """Return a server whose predictor has already traced its graphs."""
    large_text = _WARM_UP_TEXT * (MAX_SMALL_BATCH_CHARACTERS // len(_WARM_UP_TEXT) + 1)
    for text, include_aspects in itertools.product((_WARM_UP_TEXT, large_text), {False, predictor.has_aspects}):
        predictor.predict_batch([text], include_aspects=include_aspects)
    config = uvicorn.Config(
        create_app(predictor, limits, worker_count),
        access_log=False,  # A URL may hold a user's text.
        log_level="warning",
        backlog=_LISTEN_BACKLOG,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=_SHUTDOWN_TIMEOUT_SECONDS,
        ws="none",
    )
    return _Server(config)


def run_server(predictor: BasePredictor, listener: socket.socket, limits: RequestLimits) -> None:
    """Serve until SIGTERM or SIGINT, and then finish the requests in progress."""
    server = create_server(predictor, limits, min(get_cpu_count(), _MAX_WORKER_COUNT))
    # Uvicorn raises the signal again after its shutdown. With this handler in place, the exit status is then 0.
    signal.signal(signal.SIGTERM, server.handle_exit)
    gc.freeze()
    host, port = listener.getsockname()[:2]
    log(f"Serving on http://{f'[{host}]' if ':' in host else host}:{port}")
    server.run([listener])
