"""Recorded flights: importing bags and OpenFly, the training-set format, and training windows from it."""
