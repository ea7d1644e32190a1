"""Text to tokens and tokens to ids, in TensorFlow ops."""
