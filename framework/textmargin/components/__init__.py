"""Finding components by name, and building them from settings."""
