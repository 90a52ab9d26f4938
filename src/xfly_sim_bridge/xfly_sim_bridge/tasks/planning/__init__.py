"""Routes through the embedded city."""
