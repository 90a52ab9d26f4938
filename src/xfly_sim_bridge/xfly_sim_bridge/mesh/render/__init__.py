"""Draws a site on the CPU or on CUDA."""
