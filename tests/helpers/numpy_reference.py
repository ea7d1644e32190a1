"""The papers' equations, computed one node at a time by recursion over NLTK trees, sharing no code with the package.

They use eager TensorFlow ops, so that `tf.GradientTape` gives reference gradients. `weights` maps names to tensors.
"""

import tensorflow as tf

CELL = "encoder.rnn.cell."
DOWNWARD = "encoder.rnn.downward."


def is_leaf(node):
    return isinstance(node[0], str)


def embed_token(weights, token, vocabulary):
    return weights["embedder.table"][vocabulary.index(token)][None]


def apply_projection(weights, name, inputs):
    return inputs @ weights[f"{name}.kernel"] + weights[f"{name}.bias"]


def compute_tree_gru_state(weights, x, children, survival_prob=1.0):
    d = weights[CELL + "candidate.bias"].shape[0]
    Uz, Uh = tf.split(weights[CELL + "word_kernel"], 2, 1)
    Ur = weights[CELL + "word_reset_kernel"]
    Wz, Wr = tf.split(weights[CELL + "gates.kernel"], 2, 1)
    Wh = weights[CELL + "candidate.kernel"]
    bz, br = tf.split(weights[CELL + "gates.bias"], 2)
    bh = weights[CELL + "candidate.bias"]
    x = tf.zeros([1, Uz.shape[0]]) if x is None else x
    child_rows = [(h, slice(k * d, (k + 1) * d)) for k, h in enumerate(children)]
    z = tf.sigmoid(x @ Uz + sum(h @ Wz[k] for h, k in child_rows) + bz)
    r = tf.sigmoid(x @ Ur + sum(h @ Wr[k] for h, k in child_rows) + br)
    c = tf.tanh(x @ Uh + survival_prob * sum((h * r) @ Wh[k] for h, k in child_rows) + bh)
    return z * sum(children) + (1 - z) * c


def compute_recursive_state(weights, x, children, survival_prob=1.0):
    if not children:
        return x
    return tf.nn.relu(apply_projection(weights, CELL + "compose", survival_prob * tf.concat(children, 1)))


def compute_tree_lstm_state(weights, x, children, survival_prob=1.0):
    """A state is `[h; c]`."""
    d = weights[CELL + "from_word.bias"].shape[0] // 3
    if children:
        U = weights[CELL + "from_children.kernel"]
        terms = sum(child[:, :d] @ U[k * d : (k + 1) * d] for k, child in enumerate(children))
        terms += weights[CELL + "from_children.bias"]
    else:
        terms = apply_projection(weights, CELL + "from_word", x)
    i, o, u, *forget_gates = tf.split(terms, terms.shape[1] // d, 1)
    c = tf.sigmoid(i) * tf.tanh(u)
    c += sum(tf.sigmoid(f) * child[:, d:] for f, child in zip(forget_gates, children, strict=True))
    return tf.concat([tf.sigmoid(o) * tf.tanh(c), c], 1)


TREE_CELLS = {
    "recursive": compute_recursive_state,
    "tree_gru": compute_tree_gru_state,
    "tree_bigru": compute_tree_gru_state,
    "tree_lstm": compute_tree_lstm_state,
}


def compute_downward_state(weights, u, q, child_index):
    Udz, Udr, Udh = tf.split(weights[DOWNWARD + "project.kernel"], 3, 1)
    bdz, bdr, bdh = tf.split(weights[DOWNWARD + "project.bias"], 3)
    Wdz, Wdr = tf.split(weights[DOWNWARD + "gates.kernel"], 4, 1)[2 * child_index : 2 * child_index + 2]
    Wdh = weights[f"{DOWNWARD}{('left', 'right')[child_index]}_candidate.kernel"]
    z = tf.sigmoid(u @ Udz + q @ Wdz + bdz)
    r = tf.sigmoid(u @ Udr + q @ Wdr + bdr)
    return z * q + (1 - z) * tf.tanh(u @ Udh + (q * r) @ Wdh + bdh)


def add_leaf_context(weights, states):
    bottlenecks = [apply_projection(weights, "encoder.context.bottleneck", h) for h in states]
    padding = [tf.zeros_like(bottlenecks[0])] * 2
    padded = padding + bottlenecks + padding
    outputs = []
    for index, h in enumerate(states):
        hidden = apply_projection(weights, "encoder.context.convolution", tf.concat(padded[index : index + 5], 1))
        outputs.append(h + apply_projection(weights, "encoder.context.expansion", tf.nn.relu(hidden)))
    return outputs


def compute_tree_logits(weights, config, tree, vocabulary):
    """The logits of every node, in pre-order."""
    compute_state = TREE_CELLS[config.model]
    leaf_states = [compute_state(weights, embed_token(weights, token, vocabulary), []) for token in tree.leaves()]
    remaining_leaf_states = iter(add_leaf_context(weights, leaf_states) if config.context_size else leaf_states)
    upward_states = {}

    def visit_upward(node):
        if is_leaf(node):
            upward_states[id(node)] = next(remaining_leaf_states)
        else:
            is_droppable = not config.drop_leaves_only or any(map(is_leaf, node))
            survival_prob = config.survival_prob if is_droppable else 1.0
            upward_states[id(node)] = compute_state(weights, None, list(map(visit_upward, node)), survival_prob)
        return upward_states[id(node)]

    def visit_downward(node, q):
        yield tf.concat([upward_states[id(node)], q], 1)
        for child_index, child in enumerate([] if is_leaf(node) else node):
            yield from visit_downward(child, compute_downward_state(weights, upward_states[id(child)], q, child_index))

    root_state = visit_upward(tree)
    if config.model == "tree_bigru":
        states = list(visit_downward(tree, root_state))
    else:
        states = [upward_states[id(node)][:, : config.hidden_size] for node in tree.subtrees()]
    if config.attention:
        h = tf.concat(states, 0)
        m = tf.tanh(apply_projection(weights, "encoder.attention.project", h))
        states[0] = tf.transpose(tf.nn.softmax(m @ weights["encoder.attention.context"], axis=0)) @ h
    return apply_projection(weights, "head", tf.concat(states, 0))


def compute_rnn_state(weights, x, h, activation, survival_prob=1.0):
    f = {"tanh": tf.tanh, "sigmoid": tf.sigmoid, "relu": tf.nn.relu}[activation]
    return f(apply_projection(weights, CELL + "from_input", survival_prob * x) + h @ weights[CELL + "recurrent.kernel"])


def compute_gru_state(weights, x, h, activation=None, survival_prob=1.0):
    Wz, Wr, W = tf.split(weights[CELL + "kernel"], 3, 1)
    Hz, Hr, H = tf.split(weights[CELL + "recurrent.kernel"], 3, 1)
    z = tf.sigmoid(x @ Wz + h @ Hz)
    r = tf.sigmoid(x @ Wr + h @ Hr)
    return z * h + (1 - z) * tf.tanh(survival_prob * x @ W + r * (h @ H) + weights[CELL + "bias"])


SEQUENCE_CELLS = {"rnn": compute_rnn_state, "gru": compute_gru_state}


def compute_sequence_logits(weights, config, tokens, vocabulary, keep_mask=None):
    """Lochmiller's training equations with a `keep_mask`, and his inference equations without one."""
    compute_state = SEQUENCE_CELLS[config.model]
    h = tf.zeros([1, config.hidden_size])
    for index, token in enumerate(tokens):
        x = embed_token(weights, token, vocabulary)
        if keep_mask is None:
            h = compute_state(weights, x, h, config.activation, config.survival_prob)
        else:
            b = float(keep_mask[index])
            h = b * compute_state(weights, x, h, config.activation) + (1 - b) * h
    return apply_projection(weights, "head", h)
