"""Answers for streams of documents and for files."""
