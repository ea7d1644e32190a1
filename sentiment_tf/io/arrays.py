"""Named arrays in NumPy's zip format, which holds no code and checks each member against a CRC."""

import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from sentiment_tf.errors import InputError
from sentiment_tf.io.files import open_atomic


def write_arrays(path: Path, arrays: Mapping[str, ArrayLike], compress: bool = False) -> None:
    """Replace the file at `path` with `arrays`."""
    with open_atomic(path) as file:
        (np.savez_compressed if compress else np.savez)(file, allow_pickle=False, **arrays)


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    """Return every array in the file."""
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
            return dict(stored)
    except (zipfile.BadZipFile, zlib.error, ValueError, EOFError, NotImplementedError) as error:
        raise InputError(f"{path} is truncated or damaged; restore it from a copy") from error
