"""What an expert would fly from a pose. They label training data, and may see the map."""
