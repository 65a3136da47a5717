"""What all admin pages share: who may use them, and how their changes are audited."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.admin.helpers import ACTION_CHECKBOX_NAME
from django.core.exceptions import PermissionDenied, ValidationError
from django.db import models, transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext as _
from unfold.admin import ModelAdmin
from unfold.widgets import UnfoldAdminCheckboxSelectMultipleWidget, UnfoldAdminTextareaWidget

from infra import once
from tenants.admin import deleting, staleness
from tenants.admin.forms import AdminForm, ConfigurationForm
from tenants.admin.scope import AdminRequest
from tenants.audit import audit_log
from tenants.configuration import reconfiguring
from tenants.consistency import Inconsistent, require_consistent
from tenants.loosening.change_sets import change_set
from tenants.models import Configuration, Tenant


@contextmanager
def one_at_a_time(request: HttpRequest) -> Iterator[None]:
    tenant = getattr(request, "tenant", None)
    with reconfiguring(tenant.pk) if tenant else transaction.atomic(), change_set():
        yield


@contextmanager
def audited(request: AdminRequest, row: Configuration | Tenant) -> Iterator[None]:
    with one_at_a_time(request):
        before = audit_log.snapshot(row)
        yield
        _record(request, row, before)


def _record(request: AdminRequest, row: Configuration | Tenant, before: audit_log.Snapshot) -> None:
    member, tenant_id = getattr(request, "member", None), row.pk if isinstance(row, Tenant) else row.tenant_id
    actor = member if member and member.tenant_id == tenant_id else None
    audit_log.record_change(row, before, by=request.user.get_username(), actor=actor)


class ScopedAdmin(ModelAdmin):  # type: ignore[misc]
    """Read-only. Django's own log is not written: the audit log is the one history."""

    knows_tenants = True  # The site takes no other pages.
    form = AdminForm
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

    def response_action(self, request: HttpRequest, queryset: Any) -> HttpResponse | None:
        """A tab may still list the tenant that it was opened for, or rows that are gone."""
        chosen = set(request.POST.getlist(ACTION_CHECKBOX_NAME))
        try:
            is_current = queryset.filter(pk__in=chosen).count() == len(chosen)
        except (ValueError, ValidationError):
            is_current = False
        if not is_current:
            cause = _("Nothing was done. That list was of another tenant, or out of date. This is the list of %s.")
            messages.error(request, cause % getattr(request, "tenant", "Mehet"))
            return redirect(request.path)
        response: HttpResponse | None = super().response_action(request, queryset)
        return response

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


class EditableAdmin(ScopedAdmin):
    """A form counts once, and only if its row still stands as the form showed it."""

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.has_view_permission(request)

    def get_form(self, request: AdminRequest, obj: Any = None, change: bool = False, **kwargs: Any) -> Any:
        form = super().get_form(request, obj, change, **kwargs)
        form.request = request
        return form

    def form_state(self, row: Any) -> audit_log.Snapshot:
        """All that saving the row's form could overwrite."""
        return audit_log.stored_values(row)

    def changeform_view(self, request: Any, object_id: str | None = None, *args: Any, **kwargs: Any) -> Any:
        show = partial(super().changeform_view, request, object_id, *args, **kwargs)
        row = self.get_object(request, object_id) if object_id else None
        if request.method != "POST":
            # It is taken before the form reads the row, so that a change in between errs toward a refusal.
            request.opened = staleness.stamp(self.form_state(row)) if row else ""
            return show()
        request.opened = request.POST.get("_opened", "")
        try:
            with one_at_a_time(request):
                if repeat := self.response_to_repeat(request):
                    return repeat
                if row:
                    self._object_if_stale(request, row)
                response = show()
                if hasattr(request, "is_saved"):
                    once.note_sent(request)
                return response
        except Inconsistent as error:  # The change is rolled back, and the form is shown again with the cause.
            request.objection = str(error)
            return show()

    def _object_if_stale(self, request: Any, row: Any) -> None:
        type(row)._base_manager.select_for_update(no_key=True).filter(pk=row.pk).exists()
        if changed := staleness.changed_since(request.opened, staleness.stamp(self.form_state(row))):
            labels = {field.name: field.verbose_name for field in (*row._meta.fields, *row._meta.many_to_many)}
            names = ", ".join(str(labels.get(name, name)) for name in changed)
            request.objection = format_html(
                '{} <a class="underline" href="{}">{}</a>',
                _("Nothing was saved, because this has changed since you opened it: %s.") % names,
                request.get_full_path(),
                _("Open it as it is now, and make your change there."),
            )

    def response_to_repeat(self, request: AdminRequest) -> HttpResponse | None:
        if not once.was_sent(request):
            return None
        messages.info(request, _("That form was sent twice, and saved once."))
        return redirect(f"admin:{self.opts.app_label}_{self.opts.model_name}_changelist")

    def save_model(self, request: Any, obj: Any, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        request.is_saved = True


class AuditedAdmin(EditableAdmin):
    def has_add_permission(self, request: HttpRequest) -> bool:
        return self.has_view_permission(request)

    def save_model(self, request: AdminRequest, obj: Any, form: Any, change: bool) -> None:
        form.before = audit_log.snapshot(obj)
        super().save_model(request, obj, form, change)

    def save_related(self, request: AdminRequest, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        _record(request, form.instance, form.before)
        if isinstance(form.instance, Configuration):
            require_consistent(request.tenant)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Only a use stops a deletion. Whoever may delete a row may delete what belongs to it."""
        return [], {}, set(), [line for row in objs for line in deleting.consequences(request, row).used_by]

    def render_delete_form(self, request: AdminRequest, context: dict[str, Any]) -> Any:
        return super().render_delete_form(
            request, context | {"consequences": deleting.consequences(request, context["object"])}
        )

    def delete_model(self, request: AdminRequest, obj: Any) -> None:
        with audited(request, obj):
            self.model.objects.get(pk=obj.pk).delete()  # A copy, so that `obj` keeps its id for the audit.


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
