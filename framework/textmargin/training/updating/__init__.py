"""Adding documents and categories to a model, without the texts that it was trained on."""
