"""Fine-tuning a sentence-transformers network on the labels."""
