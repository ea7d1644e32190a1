"""Fine-tunes a BERT or RoBERTa encoder in PyTorch on the labelled rows, and labels the others with it.

One linear layer holds four heads. Two give a text's five classes: one is trained on every corpus, and the other on the
treebank's degrees. The other two give each token's BIO tag and polarity.
"""

import gc
import json
import math
import random
import re
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from tokenizers import Encoding
from torch import nn
from transformers import AutoModel, AutoTokenizer

from tools.bundled_model.priors import compute_logit_adjustment
from tools.bundled_model.sources import (
    CLASS_COUNT,
    SOURCES,
    Row,
    Source,
    TeacherOptions,
    find_class_groups,
    get_label_path,
    get_source,
    get_source_name,
    has_gold_classes,
    list_files,
    open_atomically,
    read_rows,
    write_labels,
)

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
PREDICT_BATCH_TOKENS = 65536 if DEVICE == "cuda" else 1024  # A small batch stays in the CPU's cache.
CHECKPOINT_INTERVAL_SECONDS = 300
DEV_ROW_COUNT = 500
WARM_UP_FRACTION = 0.06
TAG_LOSS_WEIGHT = 0.4
IGNORED_TAG = -100
MASKED_LOGIT = -1e4
SPAN_TAGS = re.compile(rb"[\x01\x02]\x02*")  # 0 is outside, 1 begins and 2 continues a span.


class Logits(NamedTuple):
    texts: torch.Tensor  # [texts, 2, classes] from the general head and from the treebank's
    tags: torch.Tensor  # [texts, tokens, 3]
    polarities: torch.Tensor  # [texts, tokens, 3]


class TrainingRow(NamedTuple):
    row: Row
    source: Source
    logit_adjustment: np.ndarray  # [classes]


class Teacher(nn.Module):
    def __init__(self, encoder: str, max_tokens: int) -> None:
        super().__init__()
        self.max_tokens = max_tokens
        self.tokenizer = AutoTokenizer.from_pretrained(encoder)
        self.tokenizer.backend_tokenizer.no_padding()
        self.tokenizer.backend_tokenizer.no_truncation()
        self.encoder = AutoModel.from_pretrained(encoder, add_pooling_layer=False, dtype=torch.float32)
        self.head = nn.Linear(self.encoder.config.hidden_size, 2 * CLASS_COUNT + 6)

    def forward(self, token_ids: list[list[int]]) -> Logits:
        padding_id = self.tokenizer.pad_token_id
        padded_ids = np.full((len(token_ids), max(map(len, token_ids))), padding_id)
        for index, ids in enumerate(token_ids):
            padded_ids[index, : len(ids)] = ids
        inputs = torch.from_numpy(padded_ids).to(DEVICE)
        mask = inputs != padding_id
        with torch.autocast(DEVICE, torch.bfloat16, enabled=DEVICE == "cuda"):
            logits = self.head(self.encoder(inputs, attention_mask=mask).last_hidden_state).float()
        text_logits = (logits[..., :-6] * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)
        return Logits(text_logits.unflatten(1, (2, CLASS_COUNT)), logits[..., -6:-3], logits[..., -3:])

    def encode_rows(self, rows: list[Row]) -> tuple[list[list[int]], list[Encoding]]:
        """Return token ids and encodings. The ids of a long text are its first and last `max_tokens / 2`."""
        encodings = self.tokenizer.backend_tokenizer.encode_batch([row["text"] for row in rows])
        half = self.max_tokens // 2
        token_ids = (encoding.ids for encoding in encodings)
        return [ids if len(ids) <= self.max_tokens else ids[:half] + ids[-half:] for ids in token_ids], encodings


def _group_by_length(lengths: np.ndarray, batch_tokens: int) -> list[np.ndarray]:
    """Return the indices of each batch, of similar `[texts]` lengths and at most about `batch_tokens` tokens."""
    order = np.argsort(lengths, kind="stable")
    batch_indices = np.cumsum(lengths[order]) // batch_tokens
    return np.split(order, np.flatnonzero(np.diff(batch_indices)) + 1)


def _sample_training_rows(work_directory: Path, repeats: dict[str, float], rng: random.Random) -> list[TrainingRow]:
    sampled_rows = []
    for path in list_files(work_directory, "train"):
        if source_repeats := repeats.get(get_source_name(path)):
            rows = read_rows(path)
            whole_count, fraction = divmod(source_repeats, 1)
            rows = rows * int(whole_count) + rng.sample(rows, int(len(rows) * fraction))
            logit_adjustment = compute_logit_adjustment(path)
            sampled_rows += [TrainingRow(row, get_source(path), logit_adjustment) for row in rows]
    return sampled_rows


def _compute_loss(logits: Logits, batch: list[TrainingRow], encodings: list[Encoding]) -> torch.Tensor:
    class_masks = np.zeros(logits.texts.shape, np.float32)  # A head with no masked class has a loss of 0.
    adjustments = np.zeros(logits.texts.shape, np.float32)
    soft_targets = np.zeros(logits.texts.shape, np.float32)
    tags = np.full(logits.tags.shape[:2], IGNORED_TAG)
    polarity_weights = np.zeros(logits.polarities.shape, np.float32)
    for index, ((row, source, adjustment), encoding) in enumerate(zip(batch, encodings, strict=True)):
        soft_targets[index, 0] = row.get("probabilities", 0)
        if "classes" in row:
            head_count = 2 if source.uses_treebank_scale else 1
            class_masks[index, :head_count] = MASKED_LOGIT
            class_masks[index, :head_count, row["classes"]] = 0
            adjustments[index, 0] = adjustment
        elif len(encoding) <= tags.shape[1]:  # Otherwise the row was truncated.
            if source.has_all_aspects:
                tags[index, 1 : len(encoding) - 1] = 0
            offsets = encoding.offsets
            for start, end, polarity, *_ in row["aspects"]:
                span = [token for token, (left, right) in enumerate(offsets) if max(left, start) < min(right, end)]
                polarity_weights[index, span, polarity] = 1 / max(len(span), 1)
                if span and source.has_all_aspects:
                    tags[index, span] = [1] + [2] * (len(span) - 1)

    def to_tensor(array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(array).to(DEVICE)

    text_loss = -((logits.texts + to_tensor(adjustments)).log_softmax(2) + to_tensor(class_masks)).logsumexp(2).sum()
    text_loss -= (logits.texts.log_softmax(2) * to_tensor(soft_targets)).sum()
    tag_loss = nn.functional.cross_entropy(logits.tags.flatten(0, 1), to_tensor(tags).flatten(), reduction="sum")
    polarity_loss = -(logits.polarities.log_softmax(2) * to_tensor(polarity_weights)).sum()
    return (text_loss + TAG_LOSS_WEIGHT * tag_loss + polarity_loss) / len(batch)


def _save_state(state: object, path: Path) -> None:
    with open_atomically(path) as output_file:
        torch.save(state, output_file)


def _train_teacher(model: Teacher, checkpoint_path: Path, repeats: dict[str, float], options: TeacherOptions) -> None:
    """Train for one epoch or `options.training_tokens`, from the step in `checkpoint_path` if it exists."""
    rng = random.Random(0)
    rows = _sample_training_rows(checkpoint_path.parent, repeats, rng)
    token_ids, encodings = model.encode_rows([training_row.row for training_row in rows])
    # The jitter mixes neighbouring lengths, and so the sources. The floor bounds the number of phrases in a batch.
    lengths = np.array([(len(ids) + 4) * rng.uniform(1, 1.15) for ids in token_ids])
    batches = _group_by_length(lengths, options.batch_tokens)
    rng.shuffle(batches)
    del batches[math.ceil(options.training_tokens / options.batch_tokens) :]
    head_group = {"params": model.head.parameters(), "lr": 10 * options.learning_rate}
    groups = [{"params": model.encoder.parameters()}, head_group]
    optimizer = torch.optim.AdamW(groups, options.learning_rate, betas=(0.9, 0.98), fused=True)
    warm_up_steps = math.ceil(WARM_UP_FRACTION * len(batches))
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / warm_up_steps, 1 - step / len(batches))
    )
    components = {"model": model, "optimizer": optimizer, "schedule": schedule}
    if checkpoint_path.exists():
        for name, state in torch.load(checkpoint_path).items():
            components[name].load_state_dict(state)
    model.train()
    start_time = checkpoint_time = time.monotonic()
    for step, batch in enumerate(batches[schedule.last_epoch :], schedule.last_epoch):
        torch.manual_seed(step)  # For dropout, so that a resumed run equals an uninterrupted one.
        logits = model([token_ids[index] for index in batch])
        loss = _compute_loss(logits, [rows[index] for index in batch], [encodings[index] for index in batch])
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
        if step % 50 == 0:
            if not loss.isfinite():
                raise FloatingPointError(f"the teacher's loss is {loss.item()} at step {step}")
            seconds = time.monotonic() - start_time
            print(f"Teacher step {step} of {len(batches)}: loss {loss.item():.3f}, {seconds:.0f} s", flush=True)
        if time.monotonic() - checkpoint_time > CHECKPOINT_INTERVAL_SECONDS:
            _save_state({name: component.state_dict() for name, component in components.items()}, checkpoint_path)
            checkpoint_time = time.monotonic()


def load_or_train(model: Teacher, weights_path: Path, repeats: dict[str, float], options: TeacherOptions) -> None:
    """Prepare `model` for labelling. If `weights_path` is missing, train on each source with its `repeats` first."""
    if weights_path.exists():
        model.load_state_dict(torch.load(weights_path))
    else:
        _train_teacher(model, weights_path.with_stem(f"{weights_path.stem}_checkpoint"), repeats, options)
        _save_state(model.state_dict(), weights_path)
    model.eval().to(torch.bfloat16 if DEVICE == "cuda" else torch.float32)


class EncodedFile(NamedTuple):
    path: Path
    token_ids: list[list[int]]
    encodings: list[Encoding]


@torch.inference_mode()
def predict_file(model: Teacher, file: EncodedFile) -> list[tuple[np.ndarray, ...]]:
    """Return each batch's row indices, class probabilities, BIO tags and token polarities."""
    head_index = int(get_source(file.path).uses_treebank_scale)
    batches = _group_by_length(np.array(list(map(len, file.token_ids))), PREDICT_BATCH_TOKENS)
    outputs = []
    for batch in batches:
        logits = model([file.token_ids[index] for index in batch.tolist()])
        outputs.append((logits.texts[:, head_index].softmax(1), logits.tags.argmax(2).byte(), logits.polarities))
    return [
        (batch, *(tensor.cpu().numpy() for tensor in output)) for batch, output in zip(batches, outputs, strict=True)
    ]


def _label_file(model: Teacher, file: EncodedFile) -> None:
    probabilities = np.zeros((len(file.token_ids), CLASS_COUNT), np.float32)
    aspects = []
    polarity_logits = []
    for batch, batch_probabilities, tags, token_logits in predict_file(model, file):
        probabilities[batch] = batch_probabilities
        for position in np.flatnonzero(tags.any(1)).tolist() if get_source(file.path).repeats else ():
            encoding = file.encodings[batch[position]]
            if len(encoding) <= model.max_tokens:
                offsets = encoding.offsets
                for match in SPAN_TAGS.finditer(tags[position].tobytes(), 1, len(offsets) - 1):
                    aspects.append((batch[position], offsets[match.start()][0], offsets[match.end() - 1][1]))
                    polarity_logits.append(token_logits[position, match.start() : match.end()].sum(0) / len(match[0]))
    polarities = torch.from_numpy(np.array(polarity_logits).reshape(-1, 3)).softmax(1).numpy()
    write_labels(file.path, probabilities, np.array(aspects).reshape(-1, 3), polarities)
    print(f"Labelled {len(probabilities):,} rows and {len(aspects):,} aspects of {file.path.name}", flush=True)


def print_dev_accuracy(model: Teacher, path: Path) -> None:
    """Print the accuracy on the first `DEV_ROW_COUNT` rows of a file with gold classes."""
    rows = read_rows(path)[:DEV_ROW_COUNT]
    groups = find_class_groups(rows)
    correct_count = 0
    for batch, probabilities, *_ in predict_file(model, EncodedFile(path, *model.encode_rows(rows))):
        predictions = np.argmax([probabilities[:, group].sum(1) for group in groups], 0)
        correct_count += sum(predictions == [groups.index(tuple(rows[index]["classes"])) for index in batch])
    print(f"Teacher's accuracy on {len(rows)} rows of {path.name}: {correct_count / len(rows):.1%}", flush=True)


def label_files(model: Teacher, paths: list[Path]) -> None:
    """Label each file, while another thread tokenizes the next one."""
    with ThreadPoolExecutor(1) as pool:
        for file in pool.map(lambda path: EncodedFile(path, *model.encode_rows(read_rows(path))), paths):
            _label_file(model, file)


def run_teacher_stage(work_directory: Path, options: TeacherOptions) -> None:
    """Train the teacher unless `teacher.pt` exists, and label the files that have no labels yet."""
    paths = [path for path in list_files(work_directory, "train") if not get_label_path(path).exists()]
    if not paths:
        return
    gc.disable()  # The rows are millions of acyclic objects, which every collection would traverse.
    torch.manual_seed(0)
    torch.backends.cuda.enable_cudnn_sdp(False)  # With cuDNN's attention, the loss became NaN on an H200.
    model = Teacher(options.encoder, options.max_tokens).to(DEVICE)
    repeats = {name: source.teacher_repeats for name, source in SOURCES.items()}
    load_or_train(model, work_directory / "teacher.pt", repeats, options)
    for path in filter(has_gold_classes, list_files(work_directory, "dev")):
        print_dev_accuracy(model, path)
    skipped_paths = [] if options.labels_gold else list(filter(has_gold_classes, paths))
    for path in skipped_paths:
        write_labels(path, np.zeros((len(read_rows(path)), CLASS_COUNT)), np.zeros((0, 3)), np.zeros((0, 3)))
    label_files(model, [path for path in paths if path not in skipped_paths])


if __name__ == "__main__":
    run_teacher_stage(Path(sys.argv[1]), TeacherOptions(**json.loads(sys.argv[2])))
