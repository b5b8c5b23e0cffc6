"""Quinlan's C4.5 (release 8) for two classes and numeric attributes, on sparse vectors."""
