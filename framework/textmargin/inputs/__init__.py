"""From a path to bytes and text: compression, archives, encodings and their limits."""
