"""Merges the file's settings into rows that admins change too. Each side keeps what it has changed."""

import copy
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar

from django.apps import apps
from django.core.exceptions import ValidationError
from django.db.models import Model, ProtectedError

from approvals.models import Check
from connectors import address_names
from mehet.tenantfile.baseline import AUTHOR, Applied, Baseline
from mehet.tenantfile.values import (
    Values,
    comparable,
    disagreement,
    get_value,
    options_of,
    secret_fields,
    secrets_of,
    set_value,
    values_of,
)
from tenants.audit import audit_log
from tenants.models import Configuration, Tenant

Row = TypeVar("Row", bound=Configuration | Tenant)
SetSecrets = Callable[[Any, dict[str, str]], None]


@dataclass
class Report:
    changes: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)  # Where the admin's setting differs from the file's, and stays.
    overwritten: list[str] = field(default_factory=list)  # Where it differs too, and gives way.
    conflicts: list[str] = field(default_factory=list)
    effects: list[str] = field(default_factory=list)  # On proposals that wait, and on who can sign in.


def _named(row: Model) -> str:
    return f"{row._meta.verbose_name} {row}"


def validate(row: Model) -> None:
    row.clean_fields(exclude=[each.name for each in row._meta.fields if not each.editable])
    row.clean()
    row.validate_unique()


class Merger:
    def __init__(self, tenant: Tenant, *, overwrite: bool) -> None:
        self.tenant, self.overwrite = tenant, overwrite
        self.baseline, self.report = Baseline(tenant), Report()
        self.listed: set[tuple[type[Model], int]] = set()  # The rows that the file's entries stand for.
        self.overruled: set[type[Model]] = set()  # The models in which a setting of the file gave way to the admin's.

    @contextmanager
    def audited(self, row: Configuration | Tenant, verb: str = "") -> Iterator[None]:
        before = audit_log.snapshot(row)
        yield
        if audit_log.record_change(row, before, by=AUTHOR):
            is_back = before.get("is_active") is False and getattr(row, "is_active", False)
            verb = verb or ("reactivated" if is_back else "changed" if before else "created")
            self.report.changes.append(f"{verb} {_named(row)}")

    def find(self, model: type[Row], **identity: Any) -> tuple[Row, Applied | None]:
        """The entry's row, which an admin may have renamed, or a new one. And what the file last said of it."""
        row: Any = model.objects.filter(**identity).first()
        if row and (applied := self.baseline.of_row(row)):
            return row, applied
        ids = {name: getattr(value, "pk", value) for name, value in identity.items()}
        applied = next((each for each in self.baseline.of(model) if ids.items() <= each.values.items()), None)
        row = row or (applied and model.objects.filter(pk=applied.pk).first())
        return row or model(tenant=self.tenant, **identity), applied

    def merge(self, row: Row, applied: Applied | None, wanted: Values, set_secrets: SetSecrets | None = None) -> Row:
        """For a row that others refer to. If an admin has deleted it, that is a conflict."""
        draft, in_file = _drafted(row, wanted)
        if (type(row), row.pk) in self.listed:
            raise ValidationError(f"An admin has renamed it, so two entries stand for {_named(row)}. Take one out.")
        if row.pk is None and applied:
            self._conflict(f"{_named(draft)}: An admin has deleted it.")
        taken = self._taken(row, applied, in_file) if row.pk else set(in_file)
        relations = {each.name for each in row._meta.many_to_many}
        secrets = {name: wanted[name] for name in secret_fields(type(row)) if name in taken}
        for name in taken - relations - secrets.keys():
            set_value(row, name, get_value(draft, name))
        validate(row)
        if taken:
            if set_secrets:
                # One that both sides agree on is given too, since a new address needs each of them again.
                stored = comparable(type(row), secrets_of(row))
                set_secrets(row, {name: wanted[name] for name in stored if stored[name] == in_file.get(name)} | secrets)
            with self.audited(row):
                row.save()
                for name in taken & relations:
                    getattr(row, name).set(wanted[name])
        self.listed.add((type(row), row.pk))
        self.baseline.replace(type(row), applied, Applied(row.pk, (applied.values if applied else {}) | in_file))
        return row

    def merge_unless_deleted(
        self, row: Row, applied: Applied | None, wanted: Values, set_secrets: SetSecrets | None = None
    ) -> None:
        """What an admin has deleted stays deleted, for as long as its entry stays the same."""
        if row.pk is None and applied and not self.overwrite:
            draft, in_file = _drafted(row, wanted)
            if not _differing(row, applied, in_file):
                self.report.kept.append(f"{_named(draft)}: An admin has deleted it.")
                self.overruled.add(type(row))
                self.listed.add((type(row), applied.pk))
                self.baseline.replace(type(row), applied, applied)
                return
        self.merge(row, applied, wanted, set_secrets)

    def _conflict(self, line: str) -> None:
        (self.report.overwritten if self.overwrite else self.report.conflicts).append(line)

    def _taken(self, row: Model, applied: Applied | None, in_file: Values) -> set[str]:
        """The settings that get the file's value. One in conflict does too, and the caller rolls everything back."""
        stored = values_of(row)
        differing = {name for name in in_file if in_file[name] != stored[name]}
        by_file = _differing(row, applied, in_file)
        by_admin = _differing(row, applied, {name: stored[name] for name in in_file})
        # A check that asks something else is another check, which the admin's change was not meant for.
        # And the file's new secret must not go to an address that an admin chose.
        is_another_check = isinstance(row, Check) and by_file & {"tool", "holds"}
        is_misdirected = by_admin & differing & {"api_url", *address_names()} and by_file & {*secret_fields(type(row))}
        if self.overwrite or is_another_check or is_misdirected:
            by_file = differing
        for name in sorted(differing & by_admin):
            line = f"{_named(row)}: {name}: {disagreement(type(row), name, stored[name], in_file[name])}"
            if name in by_file:
                self._conflict(line)
            else:
                self.report.kept.append(line)
        self.overruled |= {type(row)} if differing - by_file else set()
        return differing & by_file

    def is_unchanged(self, model: type[Row], applied: Applied, wanted: Values) -> bool:
        row = model(tenant=self.tenant)
        return not _differing(row, applied, _drafted(row, wanted)[1])

    def unlisted(self, rows: Any) -> list[Any]:
        return [row for row in rows if (type(row), row.pk) not in self.listed]

    def remove(self, row: Configuration, *, also_the_admins: bool = False) -> None:
        """For a row whose entry is gone. It is deleted, unless it is the admin's."""
        applied = self.baseline.of_row(row)
        if applied is None and not (also_the_admins or self.overwrite):
            self.report.kept.append(f"{_named(row)}: An admin added it.")
            return
        if applied and not also_the_admins:
            stored = values_of(row)
            if changed := _differing(
                row, applied, {name: stored[name] for name in [*applied.values, *applied.untold] if name in stored}
            ):
                self._conflict(
                    f"{_named(row)}: It has left the file, but an admin changed {', '.join(sorted(changed))}."
                )
        with self.audited(row, "removed"):
            try_to_delete(row)

    def save_baseline(self) -> None:
        """An entry that has left the file is forgotten once its row is gone, so that it can be added again."""
        for model in (each for each in apps.get_models() if issubclass(each, Configuration)):
            stored = set(model.objects.values_list("pk", flat=True)) if self.baseline.of(model) else set()
            for applied in self.baseline.of(model):
                if applied.pk not in stored and (model, applied.pk) not in self.listed:
                    self.baseline.replace(model, applied, None)
        self.baseline.save()


def _drafted(row: Row, wanted: Values) -> tuple[Row, Values]:
    """A copy of the row with the file's settings, and those settings as they would be stored."""
    draft, apart = copy.copy(row), {name: wanted[name] for name in secret_fields(type(row)) if name in wanted}
    apart |= {each.name: sorted({one.pk for one in wanted[each.name]}) for each in row._meta.many_to_many}
    for name in wanted.keys() - apart.keys():
        set_value(draft, name, wanted[name])
    with suppress(ValidationError):  # This only tidies the values. What is refused is the merged row.
        validate(draft)
    columns = {each.name: each.value_from_object(draft) for each in row._meta.fields if each.name in wanted}
    options = {name: value for name, value in options_of(draft).items() if name in wanted}
    return draft, comparable(type(row), columns | options | apart)


def _differing(row: Model, applied: Applied | None, values: Mapping[str, Any]) -> set[str]:
    """Those that are not as the file last had them, or of which that is not known."""
    if applied is None:
        return set(values)
    last = values_of(type(row)()) | applied.values
    return {name for name in values if name in applied.untold or values[name] != last[name]}


def try_to_delete(row: Configuration) -> bool:
    try:
        type(row).objects.get(pk=row.pk).delete()  # A copy, so that `row` keeps its id for the audit.
    except ProtectedError:
        return False
    return True
