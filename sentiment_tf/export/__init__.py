"""SavedModel and ONNX exports."""
