"""Runs sentence-transformers models on ONNX Runtime, which is the extra `encoders`."""
