"""The parser's decoding, and the folding of its embedding projection."""

import numpy as np
import tensorflow as tf

from tests.helpers.random_networks import build_batch, build_random_network


def test_parse_sentences_matches_recursive_greedy_decoding():
    parser, weights = build_random_network(model="parser")
    batch = build_batch(parser)
    token_features = parser.embed_tokens(batch.ids)
    sentence_spans = batch.get_sentence_spans()
    A_f, B_f, C_f = map(np.asarray, parser.encode_fenceposts(token_features, sentence_spans, None))
    v = weights["scorer.kernel"].numpy()[:, 0]

    def decode_span(start, end, sentence_index):
        yield [start, end]
        if end - start > 1:
            span_term = A_f[start + sentence_index] + C_f[end + sentence_index]
            split = max(range(start + 1, end), key=lambda k: np.maximum(span_term + B_f[k + sentence_index], 0) @ v)
            yield from decode_span(start, split, sentence_index)
            yield from decode_span(split, end, sentence_index)

    expected = [span for index, root in enumerate(sentence_spans.numpy()) for span in decode_span(*root, index)]
    assert parser.parse_sentences(token_features, sentence_spans).numpy().tolist() == expected


def test_folded_parser_has_same_token_features():
    parser, _ = build_random_network(model="parser", embedding_size=70)
    folded_parser = parser.fold_embedding_projection()
    folded_parser.embedder.simulate_quantization = False
    ids = tf.range(10)[:, None]
    assert folded_parser.embedder.embedding_size == 64
    np.testing.assert_allclose(folded_parser.embed_tokens(ids), parser.embed_tokens(ids), atol=1e-3)
