"""The same models in PyTorch, batched by hand. They run on a GPU if one is visible."""

from pathlib import Path

import numpy as np
import torch
from peer_data import HEIGHT, LABEL, LEFT, RIGHT, WORD, LabelledSequence
from torch import nn
from torch.nn import functional as F

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
DROPOUT = 0.5
torch.backends.cuda.matmul.allow_tf32 = True  # TensorFlow's default.

type Outputs = tuple[torch.Tensor, torch.Tensor, torch.Tensor]  # [nodes, classes] logits, [nodes] labels, root rows.


def to_tensor(array: np.ndarray) -> torch.Tensor:
    return torch.from_numpy(array).to(DEVICE, non_blocking=True)


class TreeModel(nn.Module):
    """The recursive net, the TreeGRU, or the TreeBiGRU with attention. All nodes of one height form a batch."""

    def __init__(self, model_type: str, vocabulary_size: int, size: int) -> None:
        super().__init__()
        self.model_type = model_type
        self.size = size
        self.embedding = nn.Embedding(vocabulary_size, size, sparse=True)
        self.candidate = nn.Linear(2 * size, size)
        self.head = nn.Linear(2 * size if model_type == "tree_bigru" else size, 5)
        if model_type != "recursive":
            self.leaf_projection = nn.Linear(size, 2 * size)
            self.gates = nn.Linear(2 * size, 2 * size)
        if model_type == "tree_bigru":
            self.downward_projection = nn.Linear(size, 3 * size)
            self.downward_gates = nn.Linear(size, 4 * size, bias=False)
            self.downward_candidates = nn.Parameter(torch.eye(size).repeat(2, 1, 1) / 2)
            self.attention_projection = nn.Linear(2 * size, size)
            self.attention_context = nn.Linear(size, 1, bias=False)

    def compute_leaves(self, word_ids: torch.Tensor) -> torch.Tensor:
        x = F.dropout(self.embedding(word_ids), DROPOUT, self.training)
        if self.model_type == "recursive":
            return x
        z, c = self.leaf_projection(x).chunk(2, 1)
        return (1 - z.sigmoid()) * c.tanh()

    def compute_parents(self, children: torch.Tensor) -> torch.Tensor:  # [nodes, 2, size]
        if self.model_type == "recursive":
            return self.candidate(children.flatten(1)).relu()
        z, r = self.gates(children.flatten(1)).sigmoid().chunk(2, 1)
        return torch.lerp(self.candidate((children * r[:, None]).flatten(1)).tanh(), children.sum(1), z)

    def forward(self, trees: list[np.ndarray]) -> Outputs:
        node_counts = np.array([len(tree) for tree in trees])
        node_ends = node_counts.cumsum()
        nodes = np.concatenate(trees)
        nodes[:, [LEFT, RIGHT]] += np.repeat(node_ends - node_counts, node_counts)[:, None]
        order = np.argsort(nodes[:, HEIGHT], kind="stable")
        rows = np.argsort(order)
        nodes = nodes[order]
        leaf_count, *level_sizes = np.bincount(nodes[:, HEIGHT]).tolist()
        child_rows = rows[nodes[:, [LEFT, RIGHT]]]
        root_rows = rows[node_ends - 1]
        roots = to_tensor(root_rows)
        states = self.compute_leaves(to_tensor(nodes[:leaf_count, WORD]))
        for level in to_tensor(child_rows[leaf_count:]).split(level_sizes):
            children = states.index_select(0, level.flatten()).view(-1, 2, self.size)
            states = torch.cat([states, self.compute_parents(children)])
        if self.model_type == "tree_bigru":
            states = torch.cat([states, self.run_downward_pass(states, child_rows, root_rows, leaf_count)], 1)
            tree_indices = np.repeat(np.arange(len(trees)), node_counts)[order]
            is_other_tree = to_tensor(tree_indices != np.arange(len(trees))[:, None])
            scores = self.attention_context(self.attention_projection(states).tanh()).T
            states = states.index_copy(0, roots, scores.masked_fill(is_other_tree, -torch.inf).softmax(1) @ states)
        return self.head(F.dropout(states, DROPOUT, self.training)), to_tensor(nodes[:, LABEL]), roots

    def run_downward_pass(
        self, upward_states: torch.Tensor, child_rows: np.ndarray, root_rows: np.ndarray, leaf_count: int
    ) -> torch.Tensor:
        size = self.size
        level_rows = [root_rows]
        parent_indices = []
        while len(inner_indices := np.flatnonzero(level_rows[-1] >= leaf_count)):
            parent_indices.append(to_tensor(inner_indices))
            level_rows.append(child_rows[level_rows[-1][inner_indices]].ravel())
        order = np.concatenate(level_rows)
        projected = self.downward_projection(upward_states.index_select(0, to_tensor(order)))
        level_inputs = projected.split(list(map(len, level_rows)))
        levels = [upward_states.index_select(0, to_tensor(root_rows))]
        for indices, inputs in zip(parent_indices, level_inputs[1:], strict=True):
            q = levels[-1].index_select(0, indices)
            gate_inputs, candidate_inputs = inputs.view(-1, 2, 3 * size).split([2 * size, size], 2)
            z, r = (gate_inputs + self.downward_gates(q).view(-1, 2, 2 * size)).sigmoid().chunk(2, 2)
            recurrent_terms = torch.bmm((q[:, None] * r).transpose(0, 1), self.downward_candidates).transpose(0, 1)
            levels.append(torch.lerp((candidate_inputs + recurrent_terms).tanh(), q[:, None], z).reshape(-1, size))
        return torch.cat(levels).index_select(0, to_tensor(order.argsort()))


class SequenceModel(nn.Module):
    """`nn.GRU` on packed sequences."""

    def __init__(self, vocabulary_size: int, size: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(vocabulary_size, size, sparse=True)
        self.gru = nn.GRU(size, size)
        self.head = nn.Linear(size, 2)

    def forward(self, batch: list[LabelledSequence]) -> Outputs:
        sequences, labels = zip(*sorted(batch, key=lambda item: -len(item[0])), strict=True)
        word_ids = nn.utils.rnn.pack_sequence([torch.tensor(sequence) for sequence in sequences]).to(DEVICE)
        vectors = F.dropout(self.embedding(word_ids.data), DROPOUT, self.training)
        final_states = self.gru(nn.utils.rnn.PackedSequence(vectors, word_ids.batch_sizes))[1][0]
        logits = self.head(F.dropout(final_states, DROPOUT, self.training))
        return logits, to_tensor(np.array(labels)), to_tensor(np.arange(len(batch)))


class Trainer:
    def __init__(self, model_type: str, vocabulary_size: int, size: int) -> None:
        is_sequence_model = model_type == "gru"
        model = (
            SequenceModel(vocabulary_size, size) if is_sequence_model else TreeModel(model_type, vocabulary_size, size)
        )
        self.device = DEVICE
        self.model = model.to(DEVICE)
        self.optimizer = torch.optim.Adagrad(self.model.parameters(), lr=0.01)

    def train_batch(self, batch: list) -> None:
        self.model.train()
        self.optimizer.zero_grad()
        logits, labels, _ = self.model(batch)
        (F.cross_entropy(logits, labels, reduction="sum") / len(batch)).backward()
        self.optimizer.step()

    def wait_for_device(self) -> None:
        if DEVICE == "cuda":
            torch.cuda.synchronize()

    @torch.inference_mode()
    def count_correct(self, batch: list) -> int:
        logits, labels, root_rows = self.model.eval()(batch)
        return int((logits.argmax(1) == labels)[root_rows].sum())

    def save_checkpoint(self, path: Path) -> None:
        torch.save([self.model.state_dict(), self.optimizer.state_dict()], path)
