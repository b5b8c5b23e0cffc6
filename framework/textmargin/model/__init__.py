"""A trained model: its parts, its answers and its file."""
