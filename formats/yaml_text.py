"""Reads YAML as plain JSON data, without YAML's surprises."""

import re
from collections.abc import Hashable
from typing import Any

import yaml

from formats.json_values import DEEPEST, faults

MOST_VALUES = 200_000  # With aliases, a small file can stand for billions.


class YamlError(Exception):
    pass


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key in (key for key, _value in node.value if isinstance(key, yaml.ScalarNode)):
            if key.value in seen:  # PyYAML would keep the last in silence.
                raise YamlError(f"Line {key.start_mark.line + 1}: {key.value} is given twice.")
            seen.add(key.value)
        return super().construct_mapping(node, deep)


def _whole_number(loader: _Loader, node: yaml.ScalarNode) -> int | str:
    """YAML 1.1 would read 010 as 8, and 1:30 as 90."""
    return int(node.value) if re.fullmatch(r"[-+]?(0|[1-9][0-9]{0,30})", node.value) else str(node.value)


def _fraction(loader: _Loader, node: yaml.ScalarNode) -> float | str:
    """1.000 may be meant as a thousand, which whoever takes it as an amount must be able to see."""
    plain = re.fullmatch(r"[-+]?[0-9]*\.[0-9]*([eE][-+][0-9]+)?", node.value)
    return (
        float(node.value) if plain and not re.fullmatch(r"[1-9][0-9]{0,2}\.[0-9]{2}0", node.value) else str(node.value)
    )


def _boolean(loader: _Loader, node: yaml.ScalarNode) -> bool | str:
    """A team may be called "no". Where a switch is meant, the word is still understood as one."""
    return {"true": True, "false": False}.get(node.value.lower(), str(node.value))


_Loader.add_constructor("tag:yaml.org,2002:int", _whole_number)
_Loader.add_constructor("tag:yaml.org,2002:float", _fraction)
_Loader.add_constructor("tag:yaml.org,2002:bool", _boolean)
_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda loader, node: str(node.value))


def _as_json(document: Any) -> Any:
    visited = 0

    def visit(value: Any, depth: int) -> Any:
        nonlocal visited
        if (visited := visited + 1) > MOST_VALUES or depth > DEEPEST:
            raise YamlError("It is nested too deeply, or its aliases stand for too much.")
        if isinstance(value, dict):
            return {str(key): visit(item, depth + 1) for key, item in value.items()}
        if isinstance(value, list):
            return [visit(item, depth + 1) for item in value]
        if not isinstance(value, str | int | float | None):
            raise YamlError("Use only text, numbers, booleans, lists and mappings, without tags.")
        return value

    return visit(document, 0)


def load(content: str | bytes) -> Any:
    try:
        document = _as_json(yaml.load(content, _Loader))  # noqa: S506  # A SafeLoader.
    except yaml.MarkedYAMLError as error:  # Its own text quotes the line, which may hold a secret.
        line = error.problem_mark.line + 1 if error.problem_mark else "?"
        hint = " Inside { } or [ ], a value with braces or commas needs quotes." if "flow" in str(error.context) else ""
        if "'\\t'" in str(error.problem):
            hint = " Use spaces instead of tabs."
        elif error.problem_mark and ":\xa0" in (error.problem_mark.buffer or ""):
            hint = " A colon is followed by a no-break space, as in text copied from a web page."
        raise YamlError(f"Line {line} is not valid YAML: {error.problem}.{hint}") from None
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise YamlError(f"This is not YAML in UTF-8: {error}") from None
    if fault := next(faults(document), None):
        raise YamlError(": ".join(fault))
    return document
