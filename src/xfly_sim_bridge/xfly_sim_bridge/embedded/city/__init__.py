"""A city's layout and its solids."""
