"""Watching a deployed model on documents that have no labels."""
