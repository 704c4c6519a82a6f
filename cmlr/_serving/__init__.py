"""The ways into and out of a `Model`: its file, ONNX and scikit-learn."""
