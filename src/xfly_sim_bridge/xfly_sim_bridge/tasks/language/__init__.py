"""The wording of routes."""
