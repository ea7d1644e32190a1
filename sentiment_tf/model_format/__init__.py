"""The files of a model directory, and migrations from earlier formats. No TensorFlow."""
