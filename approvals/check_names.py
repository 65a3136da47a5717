"""Finds the named checks that an expression or a line reads."""

import re
from collections.abc import Iterable

from formats.messages import PLACEHOLDER

# A literal is matched only to be skipped.
_USE = re.compile(
    r"""(?<![\w.])(checks)\b(?:\s*\.\s*(\w+)|\s*\[\s*["'](\w+)["']\s*\])?|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""
)


def checks_in(sources: Iterable[str]) -> set[str]:
    """An expression that takes `checks` as a whole gives the empty name."""
    return {dotted or indexed for source in sources for is_use, dotted, indexed in _USE.findall(source) if is_use}


def checks_in_line(template: str) -> set[str]:
    return {name.split(".")[1] for name in PLACEHOLDER.findall(template) if name.startswith("checks.")}
