"""The learned policy and the nodes that fly it."""
