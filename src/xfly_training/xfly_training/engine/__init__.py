"""What every stage runs on: its folder, its state, ranks, the optimiser and compiling."""
