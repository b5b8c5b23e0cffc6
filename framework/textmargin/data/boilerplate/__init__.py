"""What is not a text's own words: forms, signatures, headers, stack traces and paths."""

from textmargin.data.boilerplate.learning import boilerplate_to_store, find_boilerplate
from textmargin.data.boilerplate.removing import Boilerplate

__all__ = ["Boilerplate", "boilerplate_to_store", "find_boilerplate"]
