"""A model's weights by name. A name is the weight's attribute path, and its key in `weights.npz`."""

from collections.abc import Iterator, Mapping

import keras
import numpy as np

from sentiment_tf.errors import InputError, Setting

type WeightArrays = dict[str, np.ndarray]


def get_named_weights(model: keras.Layer) -> dict[str, keras.Variable]:
    """Return the weights of `model`, excluding those of its parser, which are stored separately."""
    return {name: weight for name, weight in _iterate_weights(model, "") if not name.startswith("parser.")}


def _iterate_weights(layer: keras.Layer, prefix: str) -> Iterator[tuple[str, keras.Variable]]:
    # `weight.path` is unsuitable: its automatic layer names depend on the layers that the process created earlier.
    if prefix and isinstance(layer, keras.Model):  # A third-party model, whose attribute names may change.
        yield from ((f"{prefix}{index}", weight) for index, weight in enumerate(layer.weights))
        return
    visited_ids = set()
    for name, value in _iterate_public_attributes(layer):
        if isinstance(value, keras.Variable):
            visited_ids.add(id(value))
            yield f"{prefix}{name}", value
        elif isinstance(value, keras.Layer):
            visited_ids |= set(map(id, value.weights))
            yield from _iterate_weights(value, f"{prefix}{name}.")
    # A custom cell may hold weights in any container, and Keras's own layers hold theirs in private attributes.
    unvisited_weights = [weight for weight in layer.weights if id(weight) not in visited_ids]
    yield from ((f"{prefix}{index}", weight) for index, weight in enumerate(unvisited_weights))


def _iterate_public_attributes(layer: keras.Layer) -> Iterator[tuple[str, object]]:
    """Yield names and values. Each element of a list is yielded separately, with its index appended to the name."""
    for name, value in vars(layer).items():
        if name.startswith("_"):
            continue
        if isinstance(value, list):
            yield from ((f"{name}{index}", element) for index, element in enumerate(value))
        else:
            yield name, value


def get_weight_arrays(model: keras.Layer) -> WeightArrays:
    """Return the weights as `weights.npz` stores them."""
    tensors = {name: weight.value.read_value() for name, weight in get_named_weights(model).items()}
    return {name: np.asarray(tensor) for name, tensor in model.embedder.quantize_weights(tensors).items()}


def assign_weights(model: keras.Layer, arrays: Mapping[str, np.ndarray], source: object) -> None:
    """Assign `arrays` to the weights of `model`. `source` names their origin in an error message."""
    for name, weight in get_named_weights(model).items():
        expected_shape = tuple(weight.shape)
        actual_shape = arrays[name].shape if name in arrays else "no such weight"
        if actual_shape != expected_shape:
            raise InputError(
                t"{source}: expected {name} with shape {expected_shape}, got {actual_shape}. "
                t"Check model.json and {Setting('cell')}"
            )
        weight.assign(arrays[name].astype(weight.dtype, copy=False))
