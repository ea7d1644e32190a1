"""Atomic replacement of files."""

import os
import signal
import stat
import subprocess
import sys
import tempfile

import pytest

from sentiment_tf import InputError
from sentiment_tf.io.files import check_output, open_output, replace_file, stage_directory


def write_output(path, content=b"new", setting="output", overwrite=False):
    with open_output(path, setting, overwrite) as file:
        file.write(content)


def test_output_replaces_only_its_own_unchanged_file(tmp_path):
    write_output(path := tmp_path / "a.csv", b"first")
    write_output(path, b"second")
    with pytest.raises(InputError):
        write_output(path, setting="errors")
    path.write_bytes(b"Second")
    with pytest.raises(InputError) as error:
        write_output(path)
    assert (error.value.settings, path.read_bytes()) == (("output", "overwrite"), b"Second")
    write_output(path, overwrite=True)
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (b"new", [path])


def test_output_keeps_edit_made_during_the_run(tmp_path):
    write_output(path := tmp_path / "a.csv")
    with pytest.raises(InputError), open_output(path, "output"):
        path.write_bytes(b"my notes")
    assert path.read_bytes() == b"my notes"


def test_output_keeps_mode_and_symbolic_link(tmp_path):
    (target := tmp_path / "target.csv").touch(0o600)
    (link := tmp_path / "link.csv").symlink_to(target)
    write_output(link)
    assert (link.is_symlink(), target.read_bytes(), stat.S_IMODE(target.stat().st_mode)) == (True, b"new", 0o600)
    target.chmod(0o444)
    with pytest.raises(InputError, match="read-only"):
        write_output(link, b"newer", overwrite=True)
    assert target.read_bytes() == b"new"


def test_check_output_rejects_unusable_directory(tmp_path, monkeypatch):
    def deny_access(**_):
        raise PermissionError(13, "Permission denied")  # A mode of 0o555 wouldn't stop root.

    for path in (tmp_path / "missing" / "a.csv", tmp_path):
        with pytest.raises(InputError):
            check_output(path, "html")
    monkeypatch.setattr(tempfile, "TemporaryFile", deny_access)
    with pytest.raises(InputError, match="Permission denied"):
        check_output(tmp_path / "a.html", "html")


def test_stage_directory_moves_files_in_or_leaves_nothing(tmp_path):
    directory = tmp_path / "export"
    with pytest.raises(InputError), stage_directory(directory, "export_dir") as staging_directory:
        (staging_directory / "model").touch()
        raise InputError
    assert not directory.exists()
    with stage_directory(directory, "export_dir") as staging_directory:
        (staging_directory / "model").touch()
        replace_file(staging_directory / "model", directory / "model")
    assert list(tmp_path.rglob("*")) == [directory, directory / "model"]


@pytest.mark.skipif(os.name != "posix", reason="needs SIGTERM")
def test_writer_holds_lock_and_cleans_up_after_sigterm(tmp_path):
    script = (
        "from pathlib import Path; from sentiment_tf.io.files import *\n"
        "with open_output('a.csv', 'output'), stage_directory(Path(), 'export_dir'): print(flush=True); input()"
    )
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path, env=environment, **pipes) as process:
        process.stdout.readline()
        with pytest.raises(InputError, match="Another process"):
            write_output(tmp_path / "a.csv")
        with pytest.raises(InputError, match="Another process"), stage_directory(tmp_path, "export_dir"):
            pass
        assert list(tmp_path.iterdir())
        process.terminate()
        assert process.wait() == -signal.SIGTERM
    assert not list(tmp_path.iterdir())
