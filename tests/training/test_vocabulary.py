"""The vocabulary and the initial embedding table."""

import numpy as np

from sentiment_tf.text.fuzzy_vocabulary import NAME_ENTRY
from sentiment_tf.training.configuration import resolve_config
from sentiment_tf.training.dataset import load_training_data
from sentiment_tf.training.vocabulary import build_embedding_table


def test_names_share_one_row_with_their_mean_vector(treebank, tmp_path):
    (tmp_path / "vectors.txt").write_text("fine 1 1\nanna 2 0\nboris 0 4\nweak -1 -1\n")
    (tmp_path / "names.txt").write_text("anna\nboris\ncarla\n")
    paths = {"data": str(treebank), "vectors": tmp_path / "vectors.txt", "names": tmp_path / "names.txt"}
    config = resolve_config(paths | {"embedder": "pieces"})
    entries, vectors = build_embedding_table(config, load_training_data(config, config.data, None), [])
    assert entries[1].split("\t") == [NAME_ENTRY, "anna", "boris", "carla"]
    assert {"anna", "boris"}.isdisjoint(entries)
    np.testing.assert_array_equal(vectors[[1, entries.index("fine")]], [[1, 2], [1, 1]])
