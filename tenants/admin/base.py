"""What all admin pages share: who may use them, and how their changes are audited."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django import forms
from django.core.exceptions import NON_FIELD_ERRORS, PermissionDenied, ValidationError
from django.db import models, transaction
from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext as _
from unfold.admin import ModelAdmin
from unfold.widgets import UnfoldAdminCheckboxSelectMultipleWidget, UnfoldAdminTextareaWidget

from tenants import audit
from tenants.admin.scope import AdminRequest
from tenants.changes import reconfiguring
from tenants.consistency import Inconsistent, require_consistent
from tenants.models import Configuration, Tenant


@contextmanager
def one_at_a_time(request: HttpRequest) -> Iterator[None]:
    """A form writes back every column that it read, which could undo a revocation made in between."""
    tenant = getattr(request, "tenant", None)
    with reconfiguring(tenant.pk) if tenant else transaction.atomic():
        yield


@contextmanager
def audited(request: AdminRequest, row: Configuration | Tenant) -> Iterator[None]:
    with one_at_a_time(request):
        before = audit.snapshot(row)
        yield
        _record(request, row, before)


def _record(request: AdminRequest, row: Configuration | Tenant, before: audit.Snapshot) -> None:
    member, tenant_id = getattr(request, "member", None), row.pk if isinstance(row, Tenant) else row.tenant_id
    actor = member if member and member.tenant_id == tenant_id else None
    audit.record_change(row, before, by=request.user.get_username(), actor=actor)


class ScopedAdmin(ModelAdmin):  # type: ignore[misc]
    """Read-only. Django's own log is not written: the audit log is the one history."""

    knows_tenants = True  # The site takes no other pages.
    actions: Any = None
    list_filter_sheet = False
    show_full_result_count = False
    linked_filters: list[str] = []  # Columns that links filter by, besides those of `list_filter`.

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        """Django would filter by any column, and so spell out a hash for whoever asks letter by letter."""
        offered = lookup.partition("__")[0] in [*self.list_filter, *self.linked_filters]
        return offered and "\0" not in value and super().lookup_allowed(lookup, value, request)

    def has_module_permission(self, request: HttpRequest) -> bool:
        return self.has_view_permission(request)

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return hasattr(request, "tenant")

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def get_queryset(self, request: HttpRequest) -> Any:
        # An operator has no tenant in scope until the first one exists.
        return super().get_queryset(request) if self.has_view_permission(request) else self.model.objects.none()

    def get_object(self, request: HttpRequest, object_id: str, from_field: Any = None) -> Any:
        if not self.has_view_permission(request):
            raise PermissionDenied
        if "\0" in object_id or (row := super().get_object(request, object_id, from_field)) is None:
            raise Http404
        return row

    def history_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> HttpResponse:
        row = self.audited_as(request, self.get_object(request, object_id))
        events = reverse("admin:tenants_auditevent_changelist")
        return redirect(f"{events}?object_type={row._meta.model_name}&object_id={row.pk}")

    def audited_as(self, request: HttpRequest, row: Any) -> Any:
        """The row whose audit events are the history of `row`."""
        return row

    def log_addition(self, request: HttpRequest, obj: Any, message: Any) -> None:
        pass

    def log_change(self, request: HttpRequest, obj: Any, message: Any) -> None:
        pass

    def log_deletions(self, request: HttpRequest, queryset: Any) -> None:
        pass


class AuditedAdmin(ScopedAdmin):
    def has_add_permission(self, request: HttpRequest) -> bool:
        return self.has_view_permission(request)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.has_view_permission(request)

    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        if request.method != "POST":
            return super().changeform_view(request, *args, **kwargs)
        try:
            with one_at_a_time(request):
                return super().changeform_view(request, *args, **kwargs)
        except Inconsistent as error:  # The change is rolled back, and the form is shown again with the cause.
            request.inconsistency = str(error)  # type: ignore[attr-defined]
            return super().changeform_view(request, *args, **kwargs)

    def save_model(self, request: AdminRequest, obj: Any, form: Any, change: bool) -> None:
        form.before = audit.snapshot(obj)
        super().save_model(request, obj, form, change)

    def save_related(self, request: AdminRequest, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        _record(request, form.instance, form.before)
        if isinstance(form.instance, Configuration):
            require_consistent(request.tenant)

    def delete_model(self, request: AdminRequest, obj: Any) -> None:
        with audited(request, obj):
            self.model.objects.get(pk=obj.pk).delete()  # A copy, so that `obj` keeps its id for the audit.


class ConfigurationForm(forms.ModelForm[Any]):
    request: AdminRequest

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.instance.tenant = self.request.tenant
        for name, field in self.fields.items():
            is_one_row = type(field) is forms.ModelChoiceField
            if is_one_row and hasattr((choices := field.queryset).model, "is_active"):  # type: ignore[attr-defined]
                # The stored choice stays, or saving a rule for an inactive agent would make it one for all.
                stored = Q(pk=getattr(self.instance, f"{name}_id", None))
                field.queryset = choices.filter(Q(is_active=True) | stored)  # type: ignore[attr-defined]

    def full_clean(self) -> None:
        super().full_clean()
        if cause := getattr(self.request, "inconsistency", ""):
            self.add_error(None, cause)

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


class ConfigurationAdmin(AuditedAdmin):
    form = ConfigurationForm
    deletable = True
    # The form's fields for JSON columns and spans of time, by name.
    structured: dict[str, type[forms.Field]] = {}
    rows: dict[str, int] = {}  # The height of text areas, by name.

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.deletable and self.has_view_permission(request)

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        (title, first), *others = super().get_fieldsets(request, obj)
        fields = [name for name in first["fields"] if name != "tenant"]
        return [(title, {**first, "fields": [*fields, "tenant"]}), *others]

    def get_form(self, request: AdminRequest, obj: Any = None, change: bool = False, **kwargs: Any) -> Any:
        form = super().get_form(request, obj, change, **kwargs)
        form.request = request
        return form

    def formfield_for_dbfield(self, db_field: models.Field[Any, Any], request: AdminRequest, **kwargs: Any) -> Any:
        if db_field.name == "tenant":
            # A form that was opened for one tenant must not be saved into another.
            switched = _("You have switched to another tenant since opening this form. Open it again.")
            return forms.ModelChoiceField(
                Tenant.objects.filter(pk=request.tenant.pk),
                initial=request.tenant,
                widget=forms.HiddenInput,
                error_messages={"invalid_choice": switched, "required": switched},
            )
        if db_field.name in self.structured:
            return db_field.formfield(form_class=self.structured[db_field.name], show_hidden_initial=False)
        if db_field.name in self.rows:
            kwargs["widget"] = UnfoldAdminTextareaWidget({"rows": self.rows[db_field.name]})
        if db_field.many_to_many:  # In a multiple select, one stray click drops every other choice.
            return db_field.formfield(widget=UnfoldAdminCheckboxSelectMultipleWidget)
        return super().formfield_for_dbfield(db_field, request, **kwargs)
