"""The manual's links resolve, and its references agree with the code."""

import re
from pathlib import Path
from typing import get_args

import pytest
import yaml
from django.apps import apps
from pydantic import BaseModel

from agents.models.hosted_definition import Handoff, WorkflowStep
from mehet.tenantfile.schema import file_model
from tenants.models.tenant import Configuration

ROOT = Path(__file__).parents[1]
FOLDERS = [folder for folder in ROOT.iterdir() if folder.is_dir() and not folder.name.startswith(".")]
PAGES = sorted(
    [
        *ROOT.glob("*.md"),
        *(page for folder in FOLDERS for page in folder.rglob("*.md") if ".venv" not in page.relative_to(ROOT).parts),
    ]
)
# The file's schema takes these two as plain lists, and the hosted agent's definition validates them.
VALIDATED_LATER = {"agents.steps": WorkflowStep, "agents.handoffs": Handoff}


def prose_of(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def anchors_of(page):
    """As GitHub derives them from headings, plus those written in HTML."""
    headings = re.findall(r"^#+ (.+)", prose_of(page), re.MULTILINE)
    derived = {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
    return derived | set(re.findall(r'<a id="([^"]+)"', prose_of(page)))


def resolves(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or target.suffix != ".md" or anchor in anchors_of(target))


def models_in(annotation):
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from models_in(argument)


def schema_keys(model, prefix=""):
    """Dotted paths, such as `kinds.checks.holds`."""
    for name, field in model.model_fields.items():
        path = prefix + (field.alias or name)
        yield path
        for nested in models_in(VALIDATED_LATER.get(path, field.annotation)):
            yield from schema_keys(nested, f"{path}.")


def documented_keys():
    """A heading names a path, and the first column of its tables names the keys below that path."""
    section = ""
    for line in prose_of(ROOT / "docs/tenant-file.md").splitlines():
        if heading := re.fullmatch(r"#+ `(.+)`", line):
            section = heading[1]
            yield section
        elif line.startswith("| `"):
            yield from (f"{section}.{key}" for key in re.findall(r"`(\w+)`", line.split("|")[1]))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_relative_links_resolve_with_their_anchors(page):
    links = re.findall(r"\]\((?![a-z]+:)([^)\s]+)\)", prose_of(page))
    assert [link for link in links if not resolves(page, link)] == []


def test_the_reference_lists_exactly_the_keys_of_the_tenant_file():
    assert set(documented_keys()) == set(schema_keys(file_model()))


def test_yaml_examples_use_only_keys_of_the_tenant_file():
    known = set(schema_keys(file_model()))
    parents = {path.rpartition(".")[0] for path in known}

    def keys_in(value, parent=""):
        for entry in value if isinstance(value, list) else [value]:
            for key, nested in entry.items() if parent in parents else ():
                path = f"{parent}.{key}".lstrip(".")
                yield path
                yield from keys_in(nested, path)

    for page in PAGES:
        for example in re.findall(r"```yaml\n(.*?)```", page.read_text(), re.DOTALL):
            is_part_of_an_agent = example.startswith(" ")
            assert set(keys_in(yaml.safe_load(example), "agents" if is_part_of_an_agent else "")) <= known, page


def test_the_list_of_audit_events_names_every_type_of_configuration():
    listed = set(re.findall(r"`(\w+)`", prose_of(ROOT / "docs/audit.md")))
    models = [model for model in apps.get_models() if issubclass(model, Configuration) and not model.__subclasses__()]
    assert {model._meta.model_name for model in models} - listed == set()
