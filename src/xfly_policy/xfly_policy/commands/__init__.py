"""The verbs of the `xfly` command that this package serves."""
