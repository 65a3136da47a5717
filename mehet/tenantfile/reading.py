import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from django.core import exceptions
from pydantic import ValidationError

from approvals.errors import cause_of
from formats import yaml_text
from mehet.tenantfile.schema import TenantFile, file_model
from tenants.consistency import Inconsistent
from tenants.models.tool import UNKNOWN_TOOL

LARGEST = 1024 * 1024
VARIABLE = re.compile(r"\$(\$?)\{([A-Za-z_][A-Za-z0-9_]*)\}")  # $${NAME} stands for the text ${NAME}.
# The settings that the file calls otherwise than the models do.
KEYS = {
    exceptions.NON_FIELD_ERRORS: "",
    "poll_tool": "outcome: poll: tool",
    "poll_arguments": "outcome: poll: arguments",
    "give_up_after": "outcome: give_up_after",
}


class FileError(Exception):
    pass


class UnknownTool(FileError):
    pass


@contextmanager
def at(place: str) -> Iterator[None]:
    """Reports what a model refuses under the place in the file that it came from."""
    try:
        yield
    except exceptions.ValidationError as error:
        errors = exceptions.ValidationError(error.update_error_dict({}))
        by_field = errors.message_dict
        prefixes = {field: f"{place}: {KEYS.get(field, field)}".removesuffix(": ") for field in by_field}
        is_tool = any(each.code == UNKNOWN_TOOL for listed in errors.error_dict.values() for each in listed)
        lines = (f"{prefixes[field]}: {' '.join(by_field[field])}" for field in by_field)
        raise (UnknownTool if is_tool else FileError)("\n".join(lines)) from None
    except Inconsistent as error:
        raise FileError(f"{place}: {error}") from None


def _place(document: Any, path: Sequence[Any]) -> str:
    """Such as "kinds: refund: tool", with each entry called by its name."""
    steps = []
    for step in path:
        if isinstance(document, list) and isinstance(step, int):
            document = document[step]
            name = isinstance(document, dict) and (document.get("email") or document.get("name"))
            steps.append(str(name or f"entry {step + 1}"))
        else:
            document = document.get(step) if isinstance(document, dict) else None
            steps.append(str(step))
    return ": ".join(steps) or "The file"


def _with_variables(document: Any, value: Any, path: tuple[Any, ...] = ()) -> Any:
    if isinstance(value, dict):
        return {key: _with_variables(document, item, (*path, key)) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_variables(document, item, (*path, index)) for index, item in enumerate(value)]
    if not isinstance(value, str):
        return value
    try:
        return VARIABLE.sub(lambda found: found[0][1:] if found[1] else os.environ[found[2]], value)
    except KeyError as error:
        raise FileError(f"{_place(document, path)}: The variable {error.args[0]} is not set.") from None


def parse(document: Any) -> TenantFile:
    try:
        return file_model().model_validate(_with_variables(document, document))
    except ValidationError as error:
        causes = [f"{_place(document, e['loc'])}: {cause_of(e['type'], e['msg'])}" for e in error.errors()]
        raise FileError("\n".join(causes)) from None


def read(path: Path) -> TenantFile:
    try:
        with path.open("rb") as file:
            content = file.read(LARGEST + 1)
        if len(content) > LARGEST:
            raise FileError("The file is larger than 1 MiB.")
        return parse(yaml_text.load(content))
    except OSError as error:
        raise FileError(f"Cannot read {path}: {error.strerror}.") from error
    except yaml_text.YamlError as error:
        raise FileError(str(error)) from None
