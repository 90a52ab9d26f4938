"""Data, the three training stages, and evaluation."""
