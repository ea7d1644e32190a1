"""TensorFlow Serving's warm-up requests."""

import tensorflow as tf
from google.protobuf import empty_pb2, unknown_fields
from tensorflow.core.framework.tensor_pb2 import TensorProto

from sentiment_tf.export.warm_up import WARM_UP_FILE
from sentiment_tf.trees.example import FINE_CLASSES


def decode_fields(message, field_number):
    fields = unknown_fields.UnknownFieldSet(empty_pb2.Empty.FromString(message))
    return [field.data for field in fields if field.field_number == field_number]


def test_warm_up_has_valid_request_for_each_signature(saved_model_directory):
    signatures = tf.saved_model.load(saved_model_directory).signatures
    signature_names = []
    for log in tf.data.TFRecordDataset(str(saved_model_directory / WARM_UP_FILE)).as_numpy_iterator():
        [request] = decode_fields(decode_fields(log, 6)[0], 1)
        signature_names.append(decode_fields(decode_fields(request, 1)[0], 3)[0].decode())
        protos = {
            decode_fields(entry, 1)[0].decode(): decode_fields(entry, 2)[0] for entry in decode_fields(request, 2)
        }
        inputs = {name: tf.constant(tf.make_ndarray(TensorProto.FromString(proto))) for name, proto in protos.items()}
        assert signatures[signature_names[-1]](**inputs)["label"].numpy()[0].decode() in FINE_CLASSES
    assert sorted(signature_names) == sorted(signatures)
