"""Lists and objects in a line: finding a value by its path, and writing it as words."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal

from django.utils.translation import gettext as _

from approvals.kinds.line import Part

ROOM_FOR_A_TEXT = 100  # Characters. What does not fit is read in the panel.
ROOM_FOR_A_STRUCTURE = 160

Role = Literal["value", "claim", "verified"]


def at_path(value: Any, path: Sequence[str]) -> Any:
    """A step into a list gives that field of each of its items."""
    if not path:
        return value
    if isinstance(value, list):
        return [at_path(item, path) for item in value]
    return at_path(value.get(path[0]), path[1:]) if isinstance(value, dict) else None


def leaf_paths(value: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    if isinstance(value, dict) and value:
        for name, item in value.items():
            yield from leaf_paths(item, (*path, name))
    elif isinstance(value, list) and value:
        for item in value:
            yield from leaf_paths(item, path)
    else:
        yield path


def _length(parts: list[Part]) -> int:
    return sum(len(part.text) for part in parts)


class Words:
    """Fields go in the order of `first`, and then by name, because PostgreSQL does not keep the order of keys."""

    def __init__(self, role: Role = "value", first: Sequence[str] = ()) -> None:
        self.role, self.first = role, first

    def fitted(self, value: Any) -> tuple[list[Part], bool]:
        """As much as fits, and whether that is all. It stops between two items, or two fields."""
        if not (value and isinstance(value, dict | list)):
            parts = self._whole(value)
            return (parts, True) if _length(parts) <= ROOM_FOR_A_TEXT else ([Part(_("(long text)"), "words")], False)
        parts = []
        for shown, piece in enumerate(self._pieces(value)):
            if _length(parts + piece) <= ROOM_FOR_A_STRUCTURE:
                parts += piece
                continue
            if isinstance(value, dict):
                return [*parts, Part(", …" if parts else "…", "words")], False
            if not shown:
                parts, shown = self.fitted(value[0])[0], 1
            left = len(value) - shown
            return parts + ([Part(_(" and %d more") % left, "words")] if left else []), False
        return parts, True

    def _pieces(self, value: dict[str, Any] | list[Any]) -> Iterator[list[Part]]:
        if isinstance(value, list):
            separator = "; " if any(isinstance(item, dict | list) for item in value) else ", "
            pieces = (self._whole(item, is_inner=isinstance(item, list)) for item in value)
        else:
            rank = {name: position for position, name in enumerate(self.first)}
            names = sorted(value, key=lambda name: (rank.get(name, len(rank)), name))
            separator, pieces = ", ", (self._label(name) + self._whole(value[name], is_inner=True) for name in names)
        for position, piece in enumerate(pieces):
            yield [Part(separator, "words"), *piece] if position else piece

    def _label(self, name: str) -> list[Part]:
        return [Part.of(name.replace("_", " "), "label"), Part(" ", "words")]

    def _whole(self, value: Any, *, is_inner: bool = False) -> list[Part]:
        if value is None or value in ([], {}):
            return [Part(_("(none)"), "words")]
        if not isinstance(value, dict | list):
            return [Part.of(value, self.role)]
        parts = [part for piece in self._pieces(value) for part in piece]
        return [Part("(", "words"), *parts, Part(")", "words")] if is_inner else parts
