"""The base classes of the admin's forms."""

from typing import Any

from django import forms
from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.db.models import Q
from django.utils.translation import gettext as _

from tenants.admin.scope import AdminRequest


class AdminForm(forms.ModelForm[Any]):
    request: AdminRequest

    def full_clean(self) -> None:
        super().full_clean()
        if cause := getattr(self.request, "objection", ""):
            self.add_error(None, cause)


class ConfigurationForm(AdminForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.instance.tenant = self.request.tenant
        for name, field in self.fields.items():
            is_one_row = type(field) is forms.ModelChoiceField
            if is_one_row and hasattr((choices := field.queryset).model, "is_active"):  # type: ignore[attr-defined]
                # The stored choice stays, or saving a rule for an inactive agent would make it one for all.
                stored = Q(pk=getattr(self.instance, f"{name}_id", None))
                field.queryset = choices.filter(Q(is_active=True) | stored)  # type: ignore[attr-defined]

    def add_error(self, field: str | None, error: Any) -> None:
        """A model may blame a field that this form does not show, where nobody would see the error."""
        if field == "tenant":
            field = None
        for name in list(getattr(error, "error_dict", {})):
            if name in self.fields and name in self.errors:  # The model never got the refused value.
                del error.error_dict[name]
            elif name not in self.fields and name != NON_FIELD_ERRORS:
                error.error_dict.setdefault(NON_FIELD_ERRORS, []).extend(error.error_dict.pop(name))
        super().add_error(field, error)

    def clean_name(self) -> str:
        """The constraint's own message would blame the hidden tenant, and no field."""
        name: str = self.cleaned_data["name"]
        model = type(self.instance)
        unique = any(getattr(each, "fields", ()) == ("tenant", "name") for each in model._meta.constraints)
        if unique and (other := model.objects.filter(name=name).exclude(pk=self.instance.pk).first()):
            if getattr(other, "is_active", True):
                raise ValidationError(_("Another one has this name."))
            raise ValidationError(_("An inactive one has this name. Open it from the list to bring it back."))
        return name
