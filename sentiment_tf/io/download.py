"""The treebank and GloVe, fetched once into the user's cache."""

from pathlib import Path
from typing import NamedTuple

import pooch
import requests

from sentiment_tf.errors import InputError, Setting
from sentiment_tf.io.files import get_cache_directory


class DownloadSource(NamedTuple):
    url: str
    sha256: str
    local_setting: Setting  # How to pass a local copy.


SST = DownloadSource(
    "https://nlp.stanford.edu/sentiment/trainDevTestTrees_PTB.zip",
    "5c613a4f673fc74097d523a2c83f38e0cc462984d847b82c7aaf36b01cbbbfcc",
    Setting("data", "DIRECTORY"),
)
GLOVE = DownloadSource(
    "https://huggingface.co/stanfordnlp/glove/resolve/main/glove.840B.300d.zip",
    "f47355dd5b267bd10f08671e513790690233c76a9ffd73aa915d78f894a8912e",
    Setting("vectors", "FILE"),
)


def fetch_file(source: DownloadSource) -> Path:
    """Return the cached file, downloading and checking it first if necessary."""
    path = get_cache_directory() / source.url.rsplit("/", 1)[1]
    if path.exists():  # pooch verifies the SHA-256 before it moves a file to `path`, so it is not hashed again.
        return path
    pooch.get_logger().setLevel("WARNING")
    downloader = pooch.HTTPDownloader(progressbar=True, timeout=(5, 60), chunk_size=1 << 16)
    hint = t"Try again, or pass a local copy with {source.local_setting}"
    try:
        pooch.retrieve(source.url, f"sha256:{source.sha256}", path.name, path.parent, downloader=downloader)
    except requests.RequestException as error:
        raise InputError(t"Could not download {source.url} ({type(error).__name__}). {hint}") from error
    except ValueError as error:
        raise InputError(t"SHA-256 checksum mismatch for {source.url}: expected {source.sha256}. {hint}") from error
    return path


def fetch_treebank() -> Path:
    """Return a directory with the treebank's train, dev and test files."""
    archive = fetch_file(SST)
    members = [f"trees/{split}.txt" for split in ("train", "dev", "test")]
    return Path(pooch.Unzip(members)(str(archive), "fetch", None)[0]).parent
