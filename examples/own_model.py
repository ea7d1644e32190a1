"""A cell of your own in your own Keras model."""

import argparse

import keras
from gated_cell import GatedCell

from sentiment_tf.layers import TreeRNN
from sentiment_tf.trees import pad_trees, read_trees

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("trees", help="a file of bracketed trees, such as the treebank's train.txt")
with open(parser.parse_args().trees, encoding="utf-8") as lines:
    trees = list(read_trees(lines))
vocabulary = sorted({token.lower() for tree in trees for token in tree.tokens})
token_ids = {token: token_id for token_id, token in enumerate(vocabulary, 1)}
data = pad_trees(trees, token_ids)

words = keras.Input([None], dtype="int32")
spans = keras.Input([None, 2], dtype="int32")
states = TreeRNN(GatedCell(100))(keras.layers.Embedding(len(token_ids) + 1, 100)(words), spans)
model = keras.Model([words, spans], keras.layers.Dense(5)(states))
model.compile("adam", keras.losses.SparseCategoricalCrossentropy(from_logits=True, ignore_class=-1))
model.fit([data.words, data.spans], data.labels, batch_size=25, epochs=3, verbose=2)
model.save("own_model.keras")
