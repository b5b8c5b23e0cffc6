"""From documents and a config to a model."""
