"""Flies the folder that `xfly export` writes, with ONNX Runtime and without torch. See docs/onboard.md."""
