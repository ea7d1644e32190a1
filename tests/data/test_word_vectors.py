"""Word vector files and downloads."""

import functools
import gzip
import hashlib
import http.server
import threading
import zipfile

import numpy as np
import pytest

import sentiment_tf
from sentiment_tf import InputError
from sentiment_tf.data import word_vectors
from sentiment_tf.data.word_vectors import load_vectors
from sentiment_tf.errors import Setting
from sentiment_tf.io import download
from tests.helpers.cli import get_cli_error, run_cli

ROWS = "x\u00a0y 1 2\n\u0085 3 4\n. . . 7 8\nx 5 6\n".encode()


def read_stored_vectors(model_directory, words):
    """Return the `[words, size]` rows of a stored model's embedding table."""
    model = sentiment_tf.load(model_directory)
    entries = model.model_spec.load_vocabulary()
    return model.embedder.gather_rows([entries.index(word) for word in words]).numpy()


@pytest.fixture(autouse=True)
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("SENTIMENT_TF_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def write_zip(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return path.read_bytes()


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("plain.txt", ROWS),
        ("header.vec", b"4 2\n" + ROWS),
        ("spaces.txt", b"\xef\xbb\xbf" + ROWS.replace(b"\n", b" \r\n\n")),
        ("packed.txt.gz", gzip.compress(ROWS)),
        ("packed.zip", None),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_load_vectors_reads_every_format(name, data, tmp_path):
    (tmp_path / name).write_bytes(data or write_zip(tmp_path / name, {"vectors.txt": ROWS}))
    words, table = load_vectors(str(tmp_path / name))
    assert words == ["x\u00a0y", "\u0085", ". . .", "x"]
    assert table.tolist() == [[1, 2], [3, 4], [7, 8], [5, 6]]


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("short.txt", ROWS + b"z 1", "line 5"),
        ("long.txt", ROWS + b"z 1.5 2.5 3.5", "line 5"),
        ("nan.txt", ROWS + b"z 1 nan", "line 5"),
        ("few.vec", b"9 2\n" + ROWS, "says 9"),
        ("cut.gz", gzip.compress(ROWS)[:-9], "truncated"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invalid_vector_file_is_not_cached(name, data, cause, tmp_path, cache_directory):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(InputError, match=cause):
        load_vectors(str(tmp_path / name))
    assert not list(cache_directory.iterdir())


def test_load_vectors_parses_only_changed_file(tmp_path, monkeypatch):
    path = tmp_path / "vectors.txt"
    path.write_bytes(ROWS)
    load_vectors(str(path))
    with monkeypatch.context() as patch:
        patch.delattr(word_vectors, "_parse_vectors")
        assert len(load_vectors(str(path)).words) == 4
    path.write_bytes(ROWS + b"z 0 0\n")
    assert len(load_vectors(str(path)).words) == 5


def test_training_keeps_size_and_unseen_vectors(treebank, tmp_path):
    (tmp_path / "v.txt").write_text("Superb 9 9 9\nsuperb 1 0 0\nGlorious 0.5 0.25 2\n")
    flags = ["train", f"--data={treebank}", f"--vectors={tmp_path}/v.txt", "--epochs=1"]
    assert "--embedding_size=5" in get_cli_error(*flags, f"--model_dir={tmp_path}/no", "--embedding_size=5")
    run_cli(*flags, f"--model_dir={tmp_path}/m")
    glorious, superb = read_stored_vectors(tmp_path / "m", ["glorious", "superb"])
    np.testing.assert_allclose(glorious, [0.5, 0.25, 2], atol=2 / 254)
    assert 0 < np.abs(superb - [1, 0, 0]).max() < 0.5


@pytest.fixture
def treebank_server(tmp_path, treebank, monkeypatch):
    """Serve the synthetic treebank as `sst` on loopback, and yield the archive's path and the server."""
    archive = tmp_path / "trees.zip"
    data = write_zip(archive, {f"trees/{path.name}": path.read_bytes() for path in treebank.glob("*.txt")})
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/trees.zip"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(
            download, "SST", download.DownloadSource(url, hashlib.sha256(data).hexdigest(), Setting("data", "PATH"))
        )
        yield archive, server
        server.shutdown()


def test_fetch_treebank_downloads_once(treebank_server, treebank):
    assert (download.fetch_treebank() / "dev.txt").read_bytes() == (treebank / "dev.txt").read_bytes()
    treebank_server[0].unlink()
    assert (download.fetch_treebank() / "test.txt").exists()


def test_truncated_download_is_not_cached(treebank_server, cache_directory):
    treebank_server[0].write_bytes(treebank_server[0].read_bytes()[:-100])
    assert "checksum" in get_cli_error("evaluate", "--data=sst")
    assert not list(cache_directory.iterdir())


def test_failed_download_names_flag(treebank_server):
    treebank_server[1].shutdown()
    treebank_server[1].server_close()
    assert "--data=PATH" in get_cli_error("evaluate", "--data=sst")


def test_resume_keeps_word_to_vector_mapping(treebank, tmp_path):
    rows = ["fine 1 2", "zebra 3 4", "yak 5 6"]
    arguments = ["train", f"--data={treebank}", f"--model_dir={tmp_path}/run", f"--vectors={tmp_path}/v.txt"]
    (tmp_path / "v.txt").write_text("\n".join(rows))
    run_cli(*arguments, "--epochs=1")
    (tmp_path / "v.txt").write_text("\n".join(reversed(rows)))
    run_cli(*arguments, "--epochs=4")
    vectors = read_stored_vectors(tmp_path / "run", ["zebra", "yak"])
    np.testing.assert_allclose(vectors, [[3, 4], [5, 6]], atol=0.03)
