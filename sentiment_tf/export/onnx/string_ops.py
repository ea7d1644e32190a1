"""TensorFlow's string ops in the ops that onnxruntime has built in. Both runtimes match patterns with RE2.

ONNX cannot replace matches, measure or join strings, and its lowercasing needs a system locale. So these are built
from `com.microsoft.Tokenizer`, which finds all matches, and `StringConcat`. `tf.strings.regex_replace` converts:

- with a pattern that starts with `^` or ends with `$`, and a rewrite with no group but `\\0`;
- as part of a split of `text/strings.py`, or of `normalize_tokens`;
- with the pattern `\\x00`. That must come first, since NUL is the row separator here.
"""

import functools
from collections.abc import Callable

import numpy as np
import tensorflow as tf

from sentiment_tf.export.onnx.builder import (
    CONTRIB_DOMAIN,
    INT32,
    INT64,
    OMITTED,
    ConversionError,
    GraphBuilder,
    Handler,
    Value,
)
from sentiment_tf.text.strings import ANY_CHARACTER, DELIMITER

_SEPARATOR = "\0"
_NON_SEPARATOR = r"[^\x00]"
_MAX_TOKENIZER_ROWS = 8  # `Tokenizer` pads every row to the longest, so more rows than this are concatenated first.
_BLOCK_LENGTH = 16
_MAX_CASED_CODE_POINT = 0x1F000
_CASED = r"[\p{Lu}\p{Ll}\p{Lt}ªº\x{2160}-\x{217F}\x{24B6}-\x{24E9}]"
_CASE_IGNORABLE = r"[\p{Mn}\p{Me}\p{Cf}\p{Lm}\p{Sk}'.:\x{B7}]"
_END = [np.iinfo(np.int64).max]


def _tokenize_padded(builder: GraphBuilder, strings: Value, **pattern: str | list[str]) -> Value:
    """Return `[rows, max matches]` strings, padded with "". `strings` must have a row.

    `tokenexp=pattern` gives the matches, and `separators=[pattern]` the non-empty gaps between them.
    """
    return builder.Tokenizer(strings, mark=0, mincharnum=1, pad_value="", domain=CONTRIB_DOMAIN, **pattern)


def _append_empty_row(builder: GraphBuilder, strings: Value) -> Value:
    return builder.Concat(strings, [""], axis=0)


def _find_single(builder: GraphBuilder, strings: Value, **pattern: str | list[str]) -> Value:
    """Return the one result of `_tokenize_padded` for each of `[rows]` strings, or ""."""
    results = builder.Reshape(_tokenize_padded(builder, _append_empty_row(builder, strings), **pattern), [-1])
    shape = builder.Shape(strings)  # If no row has a result, `results` is empty.
    return builder.Slice(builder.Concat(results, builder.Expand([""], shape), axis=0), [0], shape)


def _concatenate_neighbours(builder: GraphBuilder, strings: Value, max_count: int) -> Value:
    """Concatenate adjacent pairs of `[rows]` strings until at most `max_count` are left."""

    def add_step(body: GraphBuilder, _: Value, rows: Value) -> list[Value]:
        odd_rows = body.Slice(_append_empty_row(body, rows), [1], _END, [0], [2])
        pairs = body.StringConcat(body.Slice(rows, [0], _END, [0], [2]), odd_rows)
        return [body.Greater(body.Size(pairs), max_count), pairs]

    return builder.add_loop(OMITTED, builder.Greater(builder.Size(strings), max_count), [strings], add_step)[0]


def _find_all(builder: GraphBuilder, strings: Value, pattern: str) -> tuple[Value, Value]:
    """Return the flattened matches of `pattern` in `[rows]` strings, and the int64 row index of each."""
    pattern = pattern.replace("[^", r"[^\x00").replace(ANY_CHARACTER, _NON_SEPARATOR)
    terminated = builder.StringConcat(_append_empty_row(builder, strings), [_SEPARATOR])
    rows = _concatenate_neighbours(builder, terminated, _MAX_TOKENIZER_ROWS)
    matches = builder.Reshape(_tokenize_padded(builder, rows, tokenexp=rf"\x00|{pattern}"), [-1])
    is_separator = builder.Equal(matches, [_SEPARATOR])
    is_match = builder.Not(builder.Or(is_separator, builder.Equal(matches, [""])))
    row_indices = builder.CumSum(builder.Cast(is_separator, to=INT64), 0)
    return builder.Compress(matches, is_match), builder.Compress(row_indices, is_match)


def _join_rows(builder: GraphBuilder, values: Value, row_indices: Value, row_count: Value) -> Value:
    """Join `values` by sorted int64 `row_indices`: build one string with a separator after each row, and split it."""
    separators = builder.Expand([_SEPARATOR], builder.Add(builder.Shape(values), row_count))
    interleaved = builder.ScatterElements(separators, builder.Add(builder.create_indices(values), row_indices), values)
    rows, _ = builder.StringSplit(_concatenate_neighbours(builder, interleaved, 1), delimiter=_SEPARATOR, outputs=2)
    return builder.Slice(builder.Reshape(rows, [-1]), [0], row_count)


def _update_matching(
    builder: GraphBuilder, values: Value, strings: Value, pattern: str, add_update: Callable[..., Value]
) -> Value:
    """Replace `values` by `add_update(builder, strings, values)` in the rows where `strings` contain `pattern`."""
    mask = builder.RegexFullMatch(strings, pattern=f"(?s).*{pattern}.*")
    indices = builder.Reshape(builder.NonZero(mask), [-1])

    def add_then(branch: GraphBuilder) -> list[Value]:
        updates = add_update(branch, branch.Gather(strings, indices), branch.Gather(values, indices))
        return [branch.ScatterElements(values, indices, updates)]

    return builder.add_branch(builder.Greater(builder.Size(indices), 0), add_then, lambda _: [values])[0]


def _replace_separators(builder: GraphBuilder, strings: Value, replacement: str) -> Value:
    def add_update(branch: GraphBuilder, selected: Value, _: Value) -> Value:
        def add_step(body: GraphBuilder, index: Value) -> list[Value]:
            string = body.Gather(selected, body.Unsqueeze(index, [0]))
            substrings = body.Reshape(body.StringSplit(string, delimiter=_SEPARATOR, outputs=2)[0], [-1])
            prefixed = body.StringConcat([replacement], body.Slice(substrings, [1], _END))
            substrings = body.Concat(body.Slice(substrings, [0], [1]), prefixed, axis=0)
            return [body.add_constant(True), _concatenate_neighbours(body, substrings, 1)]

        return branch.Reshape(branch.add_loop(branch.Size(selected), True, [], add_step)[0], [-1])

    return _update_matching(builder, strings, strings, r"\x00", add_update)


def convert_regex_replace(builder: GraphBuilder, op: tf.Operation, strings: Value) -> Value:
    pattern = op.get_attr("pattern").decode()
    rewrite = op.get_attr("rewrite").decode()
    prefix, whole_match, suffix = rewrite.partition(r"\0")
    if pattern == r"\x00":
        return _replace_separators(builder, strings, rewrite)
    if not (pattern.startswith("^") or pattern.endswith("$")) or "\\" in prefix + suffix:
        raise ConversionError(f"regex_replace with pattern={pattern!r} and rewrite={rewrite!r} can't be converted")
    if pattern.startswith("^") and pattern.endswith("$") and not whole_match:
        return builder.Where(builder.RegexFullMatch(strings, pattern=pattern), rewrite, strings)
    remainders = _find_single(builder, strings, separators=[pattern])
    if not rewrite:
        return remainders
    replacements = builder.add_constant([prefix])
    if whole_match:
        replacements = builder.StringConcat(replacements, _find_single(builder, strings, tokenexp=pattern))
    if suffix:
        replacements = builder.StringConcat(replacements, [suffix])
    operands = (replacements, remainders) if pattern.startswith("^") else (remainders, replacements)
    return builder.Where(builder.Equal(remainders, strings), strings, builder.StringConcat(*operands))


def convert_add(builder: GraphBuilder, op: tf.Operation, left: Value, right: Value) -> Value:
    return builder.StringConcat(left, right) if op.outputs[0].dtype == tf.string else builder.Add(left, right)


def convert_full_match(builder: GraphBuilder, op: tf.Operation, strings: Value) -> Value:
    return builder.RegexFullMatch(strings, pattern=op.get_attr("pattern"))


def convert_split(builder: GraphBuilder, op: tf.Operation, strings: Value) -> list[Value]:
    """Convert a split of `text/strings.py` together with the `regex_replace` that inserts its delimiters."""
    replace_op = op.inputs[0].op
    pattern = replace_op.get_attr("pattern").decode()
    if replace_op.get_attr("rewrite") == DELIMITER:
        pattern = f"[^{pattern[1:]}+"
    values, row_indices = _find_all(builder, strings, pattern)
    positions = builder.create_indices(values)
    row_starts = builder.ScatterElements(
        builder.Expand(builder.Shape(values), builder.Shape(strings)), row_indices, positions, reduction="min"
    )
    column_indices = builder.Sub(positions, builder.Gather(row_starts, row_indices))
    return [builder.Concat(builder.Unsqueeze(row_indices, [1]), builder.Unsqueeze(column_indices, [1]), axis=1), values]


def convert_length(builder: GraphBuilder, op: tf.Operation, strings: Value) -> Value:
    [lengths] = builder.get_or_add(("length", strings), lambda: [_count_characters(builder, strings)])
    if op.get_attr("unit") != b"BYTE":
        return lengths

    def add_continuation_bytes(branch: GraphBuilder, selected: Value, counts: Value) -> Value:
        characters, row_indices = _find_all(branch, selected, "[[:^ascii:]]")
        for first in (0x80, 0x800, 0x10000):  # From each of these code points, UTF-8 takes one more byte.
            is_wider = branch.RegexFullMatch(characters, pattern=rf"[\x{{{first:X}}}-\x{{10FFFF}}]")
            counts = branch.ScatterElements(counts, row_indices, branch.Cast(is_wider, to=INT32), reduction="add")
        return counts

    return _update_matching(builder, lengths, strings, "[[:^ascii:]]", add_continuation_bytes)


def _count_characters(builder: GraphBuilder, strings: Value) -> Value:
    """Count whole blocks of `_BLOCK_LENGTH` and the characters after them, which bounds the padding of a row."""
    block = f"{_NON_SEPARATOR}{{{_BLOCK_LENGTH}}}"
    tails = _find_single(builder, strings, separators=[f"^(?:{block})+"])
    characters = _tokenize_padded(builder, builder.Concat(tails, ["."], axis=0), tokenexp=".")
    is_character = builder.Cast(builder.Not(builder.Equal(characters, [""])), to=INT32)
    lengths = builder.Slice(builder.ReduceSum(is_character, [1], keepdims=0), [0], [-1])

    def add_blocks(branch: GraphBuilder, selected: Value, counts: Value) -> Value:
        _, row_indices = _find_all(branch, selected, block)
        block_lengths = branch.create_filled(branch.Shape(row_indices), _BLOCK_LENGTH, np.int32)
        return branch.ScatterElements(counts, row_indices, block_lengths, reduction="add")

    return _update_matching(builder, lengths, strings, block, add_blocks)


@functools.cache
def _build_lowercase_map() -> dict[str, str]:
    return {letter: letter.lower() for letter in map(chr, range(_MAX_CASED_CODE_POINT)) if letter != letter.lower()}


def convert_lower(builder: GraphBuilder, _: tf.Operation, strings: Value) -> Value:
    """Convert Unicode lowercasing, with the locale workarounds before it, to a lookup of each capital."""

    def add_lowercase(branch: GraphBuilder, selected: Value, _: Value) -> Value:
        substrings, row_indices = _find_all(branch, selected, f"[a-z]+|{ANY_CHARACTER}")
        substrings = _replace_final_sigma(branch, substrings, row_indices)
        lowercase = branch.lookup_keys(branch.add_table(_build_lowercase_map(), ""), substrings)
        substrings = branch.Where(branch.Equal(lowercase, [""]), substrings, lowercase)
        return _join_rows(branch, substrings, row_indices, branch.Shape(selected))

    return _update_matching(builder, strings, strings, "[A-Z[:^ascii:]]", add_lowercase)


def _replace_final_sigma(builder: GraphBuilder, substrings: Value, row_indices: Value) -> Value:
    """Replace `Σ` by `ς` after a cased letter and before none, skipping case-ignorable characters."""

    def add_then(branch: GraphBuilder) -> list[Value]:
        is_ignorable = branch.RegexFullMatch(substrings, pattern=_CASE_IGNORABLE)
        indices = branch.Reshape(branch.NonZero(branch.Not(is_ignorable)), [-1])
        letters = branch.Gather(substrings, indices)
        rows = branch.Gather(row_indices, indices)
        cased_rows = branch.Where(branch.RegexFullMatch(letters, pattern=f"{_CASED}+"), rows, -1)
        padded = branch.Pad(cased_rows, [1, 1], -1)
        follows_cased = branch.Equal(branch.Slice(padded, [0], [-2]), rows)
        precedes_cased = branch.Equal(branch.Slice(padded, [2], _END), rows)
        is_final = branch.And(branch.Equal(letters, ["Σ"]), branch.And(follows_cased, branch.Not(precedes_cased)))
        return [branch.ScatterElements(substrings, indices, branch.Where(is_final, "ς", letters))]

    has_sigma = builder.Greater(builder.Size(builder.NonZero(builder.Equal(substrings, ["Σ"]))), 0)
    return builder.add_branch(has_sigma, add_then, lambda _: [substrings])[0]


def convert_segment_join(builder: GraphBuilder, _: tf.Operation, values: Value, indices: Value, count: Value) -> Value:
    row_count = builder.Reshape(builder.Cast(count, to=INT64), [1])
    return _join_rows(builder, values, builder.Cast(indices, to=INT64), row_count)


def convert_reduce_join(builder: GraphBuilder, op: tf.Operation, strings: Value, _: Value) -> Value:
    """Convert a join along the last axis, whose size is static."""
    columns = (builder.Gather(strings, index, axis=-1) for index in range(op.inputs[0].shape[-1]))
    return functools.reduce(builder.StringConcat, columns)


def convert_lookup(builder: GraphBuilder, op: tf.Operation, table: Value, keys: Value, _: Value) -> Value:
    values = builder.lookup_keys(table, keys)
    return values if op.outputs[0].dtype == tf.string else builder.Cast(values, to=INT32)


def get_fused_inputs(op: tf.Operation) -> list[tf.Tensor]:
    """Return the tensors that `op`'s handler receives: its inputs, or those of the ops that it converts with it."""
    if op.type == "StringSplit":
        return [op.inputs[0].op.inputs[0]]
    if op.type == "StringLower":
        source = op.inputs[0]
        while _is_partial_lowercasing(source.op):
            source = source.op.inputs[0]
        return [source]
    return list(op.inputs)


def _is_partial_lowercasing(op: tf.Operation) -> bool:
    if op.type == "StaticRegexReplace":
        return op.get_attr("pattern").decode().lower().encode() == op.get_attr("rewrite")
    return op.type == "StringLower"


HANDLERS: dict[str, Handler] = {
    "Add": convert_add,
    "LookupTableFindV2": convert_lookup,
    "ReduceJoin": convert_reduce_join,
    "StaticRegexFullMatch": convert_full_match,
    "StaticRegexReplace": convert_regex_replace,
    "StringLength": convert_length,
    "StringLower": convert_lower,
    "StringSplit": convert_split,
    "UnsortedSegmentJoin": convert_segment_join,
}
