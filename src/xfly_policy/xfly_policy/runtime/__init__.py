"""Devices, CUDA graphs and the preparation of frames."""
