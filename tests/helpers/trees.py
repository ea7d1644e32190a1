"""Generated trees, and the flags of each model type that takes them."""

import nltk
from hypothesis import strategies as st

LABELS = st.sampled_from("01234")
WORDS = st.text("ab()\\'é\u00a0", min_size=1, max_size=4)
NLTK_TREES = st.recursive(
    st.builds(lambda label, word: nltk.Tree(label, [word]), LABELS, WORDS),
    lambda trees: st.builds(lambda label, *pair: nltk.Tree(label, pair), LABELS, trees, trees),
    max_leaves=12,
)


def format_chain_tree(leaf_count):
    return "(2 (2 long) " * (leaf_count - 1) + "(2 plot)" + ")" * (leaf_count - 1)
