"""Proposing categories for documents that have none."""
