import itertools
import threading

import pytest

from sentiment_tf.inference.batching import FIXED_ITEM_COST, MAX_BATCH_COST, Signal, iterate_batches, map_batches


def convert_to_upper(texts):
    return [text.upper() for text in texts]


def test_iterate_batches_ends_batch_at_max_cost_and_at_flush():
    items = ["a", "b" * 100, "c", Signal.FLUSH, Signal.FLUSH, "d"]
    assert list(iterate_batches(items, max_cost=100 + FIXED_ITEM_COST)) == [["a", "b" * 100], ["c"], [], ["d"]]


@pytest.mark.parametrize("prefetch", [False, True])
def test_map_batches_keeps_order(prefetch):
    texts = [f"text {index} " * 500 for index in range(200)]
    batches = list(map_batches(convert_to_upper, texts, prefetch=prefetch))
    assert len(batches) > 4
    assert list(itertools.chain(*batches)) == [(text, text.upper()) for text in texts]


@pytest.mark.parametrize("prefetch", [False, True])
def test_map_batches_bounds_read_ahead_on_endless_input(prefetch):
    counter = itertools.count()
    batches = map_batches(convert_to_upper, ("ok" for _ in counter), prefetch=prefetch)
    assert next(batches)[0] == ("ok", "OK")
    assert next(counter) < 5 * MAX_BATCH_COST / FIXED_ITEM_COST


@pytest.mark.parametrize("prefetch", [False, True])
def test_map_batches_yields_results_before_source_error(prefetch):
    def read_texts():
        yield "a"
        raise OSError("truncated")

    batches = map_batches(convert_to_upper, read_texts(), prefetch=prefetch)
    assert next(batches) == [("a", "A")]
    with pytest.raises(OSError, match="truncated"):
        next(batches)


def test_map_batches_with_prefetch_does_not_wait_for_idle_source():
    was_received = threading.Event()

    def read_texts():
        yield "a"
        yield "b" if was_received.wait(120) else "timeout"

    batches = map_batches(convert_to_upper, read_texts(), prefetch=True)
    assert next(batches) == [("a", "A")]
    was_received.set()
    assert list(batches) == [[("b", "B")]]


def test_map_batches_with_prefetch_propagates_system_exit():
    def read_texts():
        yield "a"
        raise SystemExit(3)

    batches = map_batches(convert_to_upper, read_texts(), prefetch=True)
    assert next(batches) == [("a", "A")]
    with pytest.raises(SystemExit, match="3"):
        next(batches)
