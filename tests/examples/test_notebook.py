"""The quickstart notebook's cells, run in order."""

import json
import tempfile

import numpy as np

from tests.helpers.files import REPOSITORY_ROOT


def test_quickstart_fine_tunes_summarizes_and_exports(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    namespace = {}
    for cell in json.loads((REPOSITORY_ROOT / "examples" / "quickstart.ipynb").read_text())["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), namespace)
    assert namespace["summary"]["texts"] == len(namespace["reviews"])
    assert list(namespace["labels"]) == list(namespace["predictions"]["label"])
    np.testing.assert_allclose(namespace["scores"], namespace["predictions"]["score"], atol=1e-4)
    assert np.mean(namespace["labels"] == namespace["held_out"]["label"].to_numpy()) > 0.6
