"""Conformance checks for plugin authors. They run under any test runner, or none."""

from textmargin.conformance.checking import check_component

__all__ = ["check_component"]
