"""The batching loop that the API, the commands and the HTTP server share."""

import contextlib
import enum
import queue
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from sentiment_tf.trees.example import Example

# Costs are in characters. MAX_BATCH_COST saturates the CPU cores and bounds peak memory.
MAX_BATCH_COST = 100_000
FIXED_ITEM_COST = 25
MAX_SMALL_BATCH_CHARACTERS = 4000  # Such a batch runs on one thread, since waking another takes longer than most ops.
BATCH_TIMEOUT_SECONDS = 0.02
_DEFAULT_TOKEN_COUNT = 20  # Assumed for an `nltk.Tree`.
_MAX_PREFETCHED_ITEMS = 1024
_WORKER_COUNT = 2  # One batch is decoded in Python while the next runs in the graph.


class Signal(enum.Enum):
    """Control values in a stream of items."""

    FLUSH = enum.auto()  # The source is idle, so the current batch should not wait for more items.
    END = enum.auto()


def estimate_cost(model_input: object) -> int:
    """Return the approximate work of classifying a text, a tree or a tuple of those, in characters."""
    if isinstance(model_input, str):
        return FIXED_ITEM_COST + len(model_input)
    if isinstance(model_input, Example):
        return FIXED_ITEM_COST * len(model_input.tokens)
    if isinstance(model_input, tuple):
        return sum(map(estimate_cost, model_input))
    return FIXED_ITEM_COST * _DEFAULT_TOKEN_COUNT


def iterate_batches[Item](
    items: Iterable[Item | Signal], get_input: Callable[[Item], object] | None = None, max_cost: int = MAX_BATCH_COST
) -> Iterator[list[Item]]:
    """Yield consecutive batches, each ending when its cost reaches `max_cost`.

    `get_input` returns the text or tree that determines an item's cost; by default that is the item itself.
    `Signal.FLUSH` in `items` ends the current batch, even an empty one.
    """
    batch: list[Item] = []
    cost = 0
    for item in items:
        if not isinstance(item, Signal):
            batch.append(item)
            cost += estimate_cost(get_input(item) if get_input else item)
        if item is Signal.FLUSH or cost >= max_cost:
            yield batch
            batch = []
            cost = 0
    if batch:
        yield batch


def map_batches[Item, Result](
    predict_batch: Callable[[list[Item]], Sequence[Result]],
    items: Iterable[Item],
    get_input: Callable[[Item], object] | None = None,
    prefetch: bool = False,
) -> Iterator[list[tuple[Item, Result]]]:
    """Run `predict_batch` in worker threads, and yield each batch's `(item, result)` pairs in input order.

    `items` is read lazily in the caller's thread. With `prefetch`, intended for pipes, it is read in a background
    thread, and a partial batch runs after `BATCH_TIMEOUT_SECONDS`. If `items` raises an exception, the items before it
    are yielded first.
    """
    source_error: BaseException | None = None
    # An uncaught SystemExit would end the prefetch thread without `Signal.END`.
    deferred_error_type = BaseException if prefetch else Exception

    def read_items() -> Iterator[Item]:
        nonlocal source_error
        try:
            yield from items
        except deferred_error_type as error:
            source_error = error

    def run_batch(batch: list[Item]) -> list[tuple[Item, Result]]:
        return list(zip(batch, predict_batch(batch), strict=True))

    pending: deque[Future[list[tuple[Item, Result]]]] = deque()
    with ThreadPoolExecutor(_WORKER_COUNT) as pool:
        for batch in iterate_batches(_prefetch_items(read_items()) if prefetch else read_items(), get_input):
            if batch:
                pending.append(pool.submit(run_batch, batch))
            while pending and (len(pending) > _WORKER_COUNT or pending[0].done()):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    if source_error:
        raise source_error


def _prefetch_items[Item](items: Iterator[Item]) -> Iterator[Item | Signal]:
    """Read `items` in a daemon thread. Yield them, and `Signal.FLUSH` when none is ready after the timeout."""
    prefetch_queue: queue.Queue[Item | Signal] = queue.Queue(_MAX_PREFETCHED_ITEMS)

    def fill_queue() -> None:
        with contextlib.suppress(queue.ShutDown):
            for item in items:
                prefetch_queue.put(item)
            prefetch_queue.put(Signal.END)

    threading.Thread(target=fill_queue, daemon=True).start()
    deadline = time.monotonic() + BATCH_TIMEOUT_SECONDS
    try:
        while True:
            try:
                item = prefetch_queue.get(timeout=max(deadline - time.monotonic(), 0))
            except queue.Empty:
                item = Signal.FLUSH
            if item is Signal.END:
                return
            yield item
            if item is Signal.FLUSH:
                deadline = time.monotonic() + BATCH_TIMEOUT_SECONDS
    finally:
        prefetch_queue.shutdown()
