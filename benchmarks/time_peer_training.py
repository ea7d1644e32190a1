"""Train with PyTorch, and print its examples per second in each epoch as JSON, with and without dev and saving."""

import argparse
import json
import tempfile
import time
from pathlib import Path

import peer_data
from peer_torch import Trainer

WARM_UP_STEPS = 10
DEV_BATCH_SIZE = 50

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--data", type=Path, required=True, help="the treebank's directory")
parser.add_argument("--model", default="tree_gru", choices=("tree_gru", "tree_bigru", "recursive", "gru"))
parser.add_argument("--embedding_size", type=int, default=300)
parser.add_argument("--batch_size", type=int, default=25)
parser.add_argument("--epochs", type=int, default=1)
options = parser.parse_args()

word_ids = {"": 0}
train = peer_data.read_trees(options.data / "train.txt", word_ids)
dev = peer_data.read_trees(options.data / "dev.txt", word_ids)
if options.model == "gru":
    train = peer_data.extract_sequences(train, include_phrases=True)
    dev = peer_data.extract_sequences(dev, include_phrases=False)
trainer = Trainer(options.model, len(word_ids), options.embedding_size)
for batch in peer_data.sample_batches(train, options.batch_size, 0)[:WARM_UP_STEPS]:
    trainer.train_batch(batch)
trainer.count_correct(dev[:DEV_BATCH_SIZE])

rates = []
step_rates = []
with tempfile.TemporaryDirectory() as temporary_directory:
    for epoch in range(1, options.epochs + 1):
        start_time = time.perf_counter()
        for batch in peer_data.sample_batches(train, options.batch_size, epoch):
            trainer.train_batch(batch)
        trainer.wait_for_device()
        step_rates.append(len(train) / (time.perf_counter() - start_time))
        sum(map(trainer.count_correct, peer_data.sample_batches(dev, DEV_BATCH_SIZE, 0)))
        trainer.save_checkpoint(Path(temporary_directory, "checkpoint.pt"))
        rates.append(len(train) / (time.perf_counter() - start_time))
print(json.dumps({"rates": rates, "step_rates": step_rates, "device": trainer.device}))
