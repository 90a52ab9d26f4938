"""From recorded files to a training set."""
