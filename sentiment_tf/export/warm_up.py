"""The requests that TensorFlow Serving runs as it loads a model, so that no client waits for the first call.

`tensorflow-serving-api` has their protos but pins TensorFlow's version, so the few required fields are encoded here.
"""

from pathlib import Path

import tensorflow as tf

EXTRA_ASSETS_DIRECTORY = Path("assets.extra")
WARM_UP_FILE = EXTRA_ASSETS_DIRECTORY / "tf_serving_warmup_requests"
WARM_UP_MODEL_NAME = b"sentiment_tf.warm_up"  # The server ignores it. It identifies a file that this module wrote.

_TEXT_INPUTS = {"text": ["Not a bad journey at all. The food was cold, but the staff were lovely.", "#neveragain"]}
_TREE_INPUTS: dict[str, list] = {"tokens": [["not", "bad"]], "spans": [[[0, 2], [0, 1], [1, 2]]]}


def write_warm_up_requests(directory: Path, signatures: list[str]) -> None:
    """Write a `PredictionLog` for each of `signatures` to `WARM_UP_FILE` in `directory`."""
    (directory / EXTRA_ASSETS_DIRECTORY).mkdir(exist_ok=True)
    with tf.io.TFRecordWriter(str(directory / WARM_UP_FILE)) as writer:
        for signature in signatures:
            request = _encode_request(signature, _TREE_INPUTS if signature == "trees" else _TEXT_INPUTS)
            writer.write(_encode_field(6, _encode_field(1, request)))  # PredictionLog.predict_log.request


def _encode_request(signature: str, inputs: dict[str, list]) -> bytes:
    """Return a `PredictRequest`: a `ModelSpec` with a name and `signature`, and a map from names to tensors."""
    request = _encode_field(1, _encode_field(1, WARM_UP_MODEL_NAME) + _encode_field(3, signature.encode()))
    for name, values in inputs.items():
        tensor = tf.make_tensor_proto(values).SerializeToString()
        request += _encode_field(2, _encode_field(1, name.encode()) + _encode_field(2, tensor))
    return request


def _encode_field(field_number: int, content: bytes) -> bytes:
    """Return a length-delimited protobuf field: the tag, the length as a varint, and `content`."""
    header = [field_number << 3 | 2]
    length = len(content)
    while length > 0x7F:
        header.append(length & 0x7F | 0x80)
        length >>= 7
    return bytes([*header, length]) + content
