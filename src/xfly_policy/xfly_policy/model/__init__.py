"""The trainable network."""
