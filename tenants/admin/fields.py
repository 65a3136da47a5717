"""Friendlier inputs than raw JSON and seconds."""

import re
from typing import Any

import yaml
from django import forms
from django.core.exceptions import ValidationError
from django.utils.html import format_html
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from unfold.widgets import UnfoldAdminPasswordWidget, UnfoldAdminTextareaWidget, UnfoldAdminTextInputWidget

from formats import yaml_text
from infra import encryption

MOST_ROWS = 30
SECONDS_IN = {"d": 24 * 3600, "h": 3600, "min": 60, "s": 1}


class StructuredField(forms.CharField):
    def __init__(self, *, rows: int = 3, encoder: Any = None, decoder: Any = None, **kwargs: Any) -> None:
        kwargs.update(widget=UnfoldAdminTextareaWidget({"rows": rows}), required=False)
        super().__init__(**kwargs)
        self.empty_values = [None, ""]  # So that emptying the input empties the field.

    def get_bound_field(self, form: forms.BaseForm, field_name: str) -> forms.BoundField:
        """Grows with its text, because lines below the fold are easily missed."""
        bound = super().get_bound_field(form, field_name)
        lines = len(str(bound.value() or "").splitlines())
        self.widget.attrs["rows"] = min(max(self.widget.attrs["rows"], lines + 1), MOST_ROWS)
        return bound


class LinesField(StructuredField):
    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        return [line.strip() for line in super().clean(value).splitlines() if line.strip()]


class PairsField(StructuredField):
    """One "name: value" on each line. The value is taken as it stands, quotes included."""

    def prepare_value(self, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        return "\n".join(f"{name}: {' '.join(str(item).splitlines())}" for name, item in value.items())

    def clean(self, value: Any) -> dict[str, str]:
        pairs: dict[str, str] = {}
        for number, line in enumerate(super().clean(value).splitlines(), 1):
            name, _colon, item = (piece.strip() for piece in line.partition(":"))
            if line.strip() and (not name or not item or name in pairs):
                raise ValidationError(_("Line %d needs a name of its own, a colon and a value.") % number)
            if name:
                pairs[name] = item
        return pairs


class YamlField(StructuredField):
    """A mapping in YAML, and so in JSON too."""

    shape: type = dict
    other_shape = gettext_lazy("Must be a mapping, in YAML or JSON.")

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(rows=6, **kwargs)

    def prepare_value(self, value: Any) -> Any:
        if not isinstance(value, self.shape):
            return value
        return yaml.safe_dump(value, allow_unicode=True, sort_keys=False) if value else ""

    def clean(self, value: Any) -> Any:
        try:
            loaded = yaml_text.load(super().clean(value))
        except yaml_text.YamlError as error:
            raise ValidationError(str(error)) from error
        if not isinstance(loaded, self.shape | None):
            raise ValidationError(self.other_shape)
        return loaded or self.shape()


class YamlListField(YamlField):
    shape = list
    other_shape = gettext_lazy("Must be a list, in YAML or JSON.")


class SpanField(forms.IntegerField):
    """Seconds, shown and typed as "90 min" or "3 d"."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs | {"widget": UnfoldAdminTextInputWidget})
        self.error_messages["invalid"] = _("Give a whole number and a unit: s, min, h or d.")

    def prepare_value(self, value: Any) -> Any:
        if not isinstance(value, int):
            return value
        return next(f"{value // size} {unit}" for unit, size in SECONDS_IN.items() if value % size == 0)

    def to_python(self, value: Any) -> int | None:
        if found := re.fullmatch(r"([0-9]{1,9}) *(d|h|min|s)", str(value).strip()):
            return int(found[1]) * SECONDS_IN[found[2]]
        return super().to_python(value)


class SecretWidget(UnfoldAdminPasswordWidget):  # type: ignore[misc]
    """A refused form carries what was typed back in encrypted form, or the next Save would keep the old secret."""

    def value_from_datadict(self, data: Any, files: Any, name: str) -> str:
        if data.get(name) or not data.get(f"{name}_typed"):
            return str(data.get(name, ""))
        try:
            return encryption.decrypt(data[f"{name}_typed"]).get("typed", "")
        except (encryption.Unreadable, ValueError):
            return ""

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> str:
        if not value:
            return format_html("{}", super().render(name, value, attrs, renderer))
        field = super().render(name, value, (attrs or {}) | {"placeholder": _("Kept as you typed it")}, renderer)
        return format_html(
            '{}<input type="hidden" name="{}_typed" value="{}">', field, name, encryption.encrypt({"typed": value})
        )


def secret_field(label: Any, help_text: Any) -> forms.CharField:
    widget = SecretWidget({"autocomplete": "new-password"}, render_value=False)
    return forms.CharField(label=label, help_text=help_text, required=False, max_length=4000, widget=widget)
