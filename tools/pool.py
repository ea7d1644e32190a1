"""The reader of the pool of unlabelled texts, which both tools distil from."""

import gzip
from collections.abc import Iterator
from pathlib import Path


def read_pool(pool_directory: Path) -> Iterator[tuple[str, str]]:
    """Yield `(source, text)` from each `source<TAB>text` line of `texts_*.tsv.gz`."""
    for path in sorted(pool_directory.glob("texts_*.tsv.gz")):
        with gzip.open(path, "rt", encoding="utf-8", newline="\n") as lines:
            for line in lines:
                source, _, text = line.rstrip("\n").partition("\t")
                yield source, text
