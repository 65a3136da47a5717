"""The form field for a setting that a connector declares."""

from typing import Any, Literal, get_args, get_origin

from django import forms
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminIntegerFieldWidget, UnfoldAdminSelectWidget, UnfoldAdminTextInputWidget

from connectors.settings import Setting
from tenants.admin.fields import LinesField, PairsField, secret_field


def field_for(setting: Setting) -> forms.Field:
    """None is required, since the form also holds the fields of other types. The connector's model validates."""
    annotation = setting.field.annotation
    common: dict[str, Any] = {"label": setting.input.label, "help_text": setting.input.help_text, "required": False}
    if setting.is_mapping:
        return PairsField(**common)
    if setting.input.is_secret:
        return secret_field(setting.input.label, setting.input.help_text)
    if get_origin(annotation) is list:
        return LinesField(**common)
    if annotation is bool:  # A checkbox could not be left empty for the default.
        return _select({True: _("Yes"), False: _("No")}, common)
    if get_origin(annotation) is Literal:
        return _select({value: value for value in get_args(annotation)}, common)
    if annotation is int:
        return forms.IntegerField(widget=UnfoldAdminIntegerFieldWidget, **common)
    return forms.CharField(widget=UnfoldAdminTextInputWidget, **common)


def _select(labels: dict[Any, Any], common: dict[str, Any]) -> forms.Field:
    values = {str(value): value for value in labels}
    return forms.TypedChoiceField(
        choices=[("", "---------"), *labels.items()], coerce=values.get, widget=UnfoldAdminSelectWidget, **common
    )
