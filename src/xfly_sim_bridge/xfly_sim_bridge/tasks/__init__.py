"""Routes, and the instructions that describe them."""
