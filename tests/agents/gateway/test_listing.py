"""What agents are shown of a server's tools, however odd those are."""

import re

import pytest

from agents.gateway.schemas import listed_name
from tenants.models import Tool
from tests.admin.pages import rows, url
from tests.support.fake_mcp import BY_ID
from tests.support.gateway import call, listed, reconfigure_crm

EITHER = [{"required": ["id"]}, {"required": ["email"]}]


def of(**properties):
    return {"type": "object", "properties": properties}


@pytest.mark.parametrize(
    ("odd", "cause"),
    [
        ({"inputSchema": {"anyOf": [BY_ID, of()]}}, "refuse anyOf at the top"),
        ({"inputSchema": of(n={"type": "int"})}, "properties.n.type"),
        ({"inputSchema": of(n={"$ref": "#/nowhere"})}, "$ref that cannot be followed"),
        ({"inputSchema": of(n="x-mcp-header")}, "properties.n"),
        ({"inputSchema": of(**{"filter[id]": {}})}, "argument name filter[id]"),
        ({"inputSchema": {"type": "string"}}, "not an object"),
        ({"inputSchema": {"properties": []}}, "properties"),
        ({"inputSchema": BY_ID, "description": 7}, "description"),
        ({}, "inputSchema: Field required"),
    ],
)
def test_an_odd_tool_is_left_out_alone_and_the_admin_is_told_why(gate, plain, odd, cause):
    plain.tools[1] = {"name": "add_note", **odd}
    plain.tools += [None, {"name": 7}]
    assert {name for name in listed(gate) if name.startswith("crm")} == {"crm__find", "crm__delete"}
    assert call(gate, "crm__find").code == ""
    [tool] = [tool for tool in rows(gate, Tool) if tool.name == "add_note"]
    assert cause in gate.browser("admin").get(url(tool)).text


@pytest.mark.parametrize(
    ("sent", "shown"),
    [
        ({}, of()),
        (of(tags={"type": "array"}, any=True), of(tags={"type": "array", "items": {}}, any={})),
        (of(id={}, email={}) | {"oneOf": EITHER}, of(id={}, email={})),
        ({"$ref": "#/$defs/In", "$defs": {"In": BY_ID}}, BY_ID | {"$defs": {"In": BY_ID}}),
    ],
)
def test_a_schema_that_can_be_is_listed_as_providers_want_it(gate, plain, sent, shown):
    plain.tools[0] |= {"inputSchema": sent, "outputSchema": {"type": "int"}}
    assert listed(gate)["crm__find"] == {"inputSchema": shown, "annotations": {"readOnlyHint": True}}
    assert call(gate, "crm__find").code == ""


def test_what_the_listing_leaves_out_is_still_checked(gate, plain):
    plain.tools[0]["inputSchema"] = of(id={}, email={}) | {"oneOf": EITHER}
    assert call(gate, "crm__find", {}).code == "bad_arguments"


@pytest.mark.parametrize("cursors", [{None: ""}, {None: "a", "a": "a"}, {None: "a", "a": "b", "b": "a"}])
def test_an_empty_or_repeated_cursor_ends_the_list(gate, plain, cursors):
    last = list(cursors)[-1]
    plain.page = lambda cursor: {"tools": plain.tools if cursor == last else [], "nextCursor": cursors[cursor]}
    assert "crm__find" in listed(gate)


def test_tools_are_called_by_names_that_providers_accept(gate, plain):
    names = ["orders.find", "orders/find", "orders_find", "x" * 100, "x" * 101]
    plain.tools += [{"name": name, "inputSchema": BY_ID} for name in names]
    reconfigure_crm(gate, url=plain.url, read_tools=names)
    shown = [listed_name(f"crm__{name}") for name in names]
    assert all(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name) for name in shown)
    assert shown[2] == "crm__orders_find"
    assert [call(gate, name).code for name in shown] == [""] * len(names)
    assert [name for name, _ in plain.calls] == names


def test_half_a_character_a_long_list_and_foreign_patterns_cost_no_tool(gate, plain):
    patterns = [r"^[\w-.]+$", r"^[^]+$", r"^C-1\Z", r"^.{1,20000}$", r"^[^\0]+$"]
    schema = of(id={"allOf": [{"pattern": each} for each in patterns]})
    plain.tools[0] |= {"description": "Cut \ud83d", "inputSchema": schema | {"$schema": "https://example.com/dialect"}}
    plain.tools.append({"name": "wordy", "description": "x" * 2**20, "inputSchema": BY_ID})
    assert listed(gate)["crm__find"]["description"] == "Cut \ufffd"
    assert [call(gate, "crm__find", {"id": each}).code for each in ("C-1", "C-2")] == ["", "bad_arguments"]
