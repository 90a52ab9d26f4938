"""Ray casting, on the CPU and on CUDA."""
