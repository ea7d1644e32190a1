"""Scoped use of the global random generators, which belong to the host program."""

import contextlib
import random
from collections.abc import Iterator

import numpy as np


@contextlib.contextmanager
def preserve_random_state() -> Iterator[None]:
    """Restore Python's and NumPy's global generators after the block. Building any Keras layer draws from Python's."""
    python_state = random.getstate()
    numpy_state = np.random.get_state()
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)


@contextlib.contextmanager
def use_seed(seed: int) -> Iterator[None]:
    """Seed Python's and NumPy's global generators, and so Keras's initializers, inside the block only.

    TensorFlow's global seed is not set: training uses only stateless random ops.
    """
    with preserve_random_state():
        random.seed(seed)
        np.random.seed(seed)
        yield
