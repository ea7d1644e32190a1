"""The text rules in onnxruntime, compared with the same graph in TensorFlow."""

import random

import numpy as np
import onnx
import onnxruntime
import pytest
import tensorflow as tf

from sentiment_tf.export.onnx.builder import ConversionError, GraphBuilder, Value
from sentiment_tf.export.onnx.converter import GraphConverter
from sentiment_tf.export.onnx.model import convert_captured_inputs
from sentiment_tf.inference.graph import TEXTS_SPEC
from sentiment_tf.text.fuzzy_vocabulary import FuzzyVocabulary
from sentiment_tf.text.normalizer import TextNormalizer
from sentiment_tf.text.tokenizer import tokenize_texts

VISIBLE_FRAGMENTS = """
good The I dont Cannot gonna n't 's 'n' shouldn't've # #1 #WeDontCare #aBcDeFgHiJkLmN #neveragain @bob
http://a.b/#fooBar U.S. Mr. 1.2 3,000 12 - -- -_- / & ' " ` . ... … ! !!!!? * :) ;D :/ </3 ^_^ ( )
<br> <p> </b> < &amp; &#39; &lt; -lrb- â€™ Ã© goooood amazng well-acted Joy x averyveryverylongword
👍 🏽 🇫🇷 ’ “ – É İ Σ ΟΔΟΣ ẞ ǅ Ⅻ 𐐀 好 ПЛОХО ﬁ ｇ
Pros: Cons: none + > wrote: Regards, -- ★ ☆ ★★☆☆☆ 2/10 due five stars
"""
FRAGMENTS = [*VISIBLE_FRAGMENTS.split(), *" \n\r\t\0\x01\xa0\xad\u200d\ufe0f\u0301", "\n\n"]
ENTRIES = ["", "<name>\tJoy", "good", "the", "never", "again", "amazing", "well", "acted", "00", "!!!", "👍", "οδος"]


def convert_function(function, trackables=()):
    builder = GraphBuilder()
    inputs = [Value("text")]
    captured_inputs = convert_captured_inputs(builder, function, list(trackables))
    graph = builder.build_graph(inputs, GraphConverter(function.graph).add_nodes(builder, inputs + captured_inputs))
    graph.input[0].type.CopyFrom(onnx.helper.make_tensor_type_proto(onnx.TensorProto.STRING, [None]))
    return onnxruntime.InferenceSession(builder.build_model(graph).SerializeToString())


def test_tokens_keys_and_ids_match_tensorflow():
    normalizer = TextNormalizer()
    vocabulary = FuzzyVocabulary(ENTRIES, lowercase=True)

    @tf.function(input_signature=[TEXTS_SPEC], autograph=False)
    def lookup_texts(texts):
        tokens = tokenize_texts(texts, normalizer, text_rules=True)
        token_ids = vocabulary(*tf.unique(tokens.words), tokens.sentence_spans[:, 0])
        return tf.nest.flatten([tokens, token_ids, vocabulary.compute_keys(tokens.words)])

    session = convert_function(lookup_texts.get_concrete_function(), [normalizer, vocabulary])
    rng = random.Random(0)
    texts = [rng.choice(("", " ")).join(rng.choices(FRAGMENTS, k=rng.randrange(12))) for _ in range(2000)]
    for batch in ([], [""], texts, *([fragment] for fragment in FRAGMENTS)):
        outputs = session.run(None, {"text": np.array(batch, object)})
        for actual, expected in zip(outputs, lookup_texts(tf.constant(batch, tf.string)), strict=True):
            if expected.dtype == tf.string:
                assert actual.tolist() == [value.decode() for value in expected.numpy()]
            else:
                np.testing.assert_allclose(actual, expected, atol=1e-6)


def test_unanchored_regex_replace_is_rejected():
    function = tf.function(lambda texts: tf.strings.regex_replace(texts, "a+", "b"), autograph=False)
    with pytest.raises(ConversionError, match=r"pattern='a\+'"):
        convert_function(function.get_concrete_function(TEXTS_SPEC))
