"""Patterns in schemas are ECMA's. Python had two spellings that ECMA lacks, and stored schemas may use them."""

import re
from typing import Any

from django.db import migrations

SPELLING = re.compile(r"\\.|\[(?:\\.|[^\]\\])*\]|\{,(?=\d*\})")
ECMA = {r"\Z": "$", "{,": "{0,"}


def _pattern(text: str) -> str:
    return SPELLING.sub(lambda found: ECMA.get(found[0], found[0]), text)


def respelt(value: Any) -> Any:
    if isinstance(value, list):
        return [respelt(item) for item in value]
    if not isinstance(value, dict):
        return value
    changed = {name: respelt(item) for name, item in value.items()}
    if isinstance(changed.get("pattern"), str):
        changed["pattern"] = _pattern(changed["pattern"])
    if isinstance(changed.get("patternProperties"), dict):
        changed["patternProperties"] = {_pattern(name): item for name, item in changed["patternProperties"].items()}
    return changed


def _respell(apps: Any, schema_editor: Any) -> None:
    columns = {"approvals.Kind": ["schema"], "agents.Hosting": ["input", "output", "steps"]}
    for label, names in columns.items():
        rows = apps.get_model(label)._base_manager.using(schema_editor.connection.alias)
        for pk, *values in list(rows.values_list("pk", *names)):
            if (changed := respelt(values)) != values:
                rows.filter(pk=pk).update(**dict(zip(names, changed, strict=True)))


class Migration(migrations.Migration):
    dependencies = [("agents", "0004_tool_sessions"), ("approvals", "0008_batches")]

    operations = [migrations.RunPython(_respell, migrations.RunPython.noop)]
