"""`xfly export`: traces a policy into ONNX graphs, and checks that they decide as it does."""
