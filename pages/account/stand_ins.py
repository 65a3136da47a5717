"""The page on which a supervisor names a stand-in."""

import datetime
from typing import Any

from django import forms
from django.core.exceptions import PermissionDenied, ValidationError
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_http_methods, require_POST

from pages.access import member_view
from tenants.audit import audit_log
from tenants.configuration import reconfiguring
from tenants.models import Member, StandIn
from tenants.models.standin import SUPERVISORS

LONGEST = datetime.timedelta(days=366)


def _day_input() -> forms.DateInput:
    return forms.DateInput({"type": "date"}, format="%Y-%m-%d")


def _start_of(day: datetime.date) -> datetime.datetime:
    return datetime.datetime.combine(day, datetime.time(), timezone.get_current_timezone())


class AbsenceForm(forms.Form):
    deputy = forms.ModelChoiceField[Member](None, label=_("Who stands in"), empty_label=_("Pick a supervisor"))
    first_day = forms.DateField(label=_("First day"), widget=_day_input(), initial=timezone.localdate)
    last_day = forms.DateField(label=_("Last day"), widget=_day_input())

    def __init__(self, member: Member, data: Any) -> None:
        super().__init__(data, label_suffix="")
        self.member = member
        field: Any = self.fields["deputy"]
        field.queryset = Member.objects.filter(**SUPERVISORS, user__is_active=True).exclude(pk=member.pk)

    def clean(self) -> None:
        first, last, today = self.cleaned_data.get("first_day"), self.cleaned_data.get("last_day"), timezone.localdate()
        if first and last and not max(first, today) <= last <= today + LONGEST:
            self.add_error("last_day", _("Pick a day within a year from now, and not before the first."))

    def stand_in(self) -> StandIn:
        return StandIn(
            tenant=self.member.tenant,
            absent=self.member,
            deputy=self.cleaned_data["deputy"],
            starts_at=max(_start_of(self.cleaned_data["first_day"]), timezone.now()),
            ends_at=_start_of(self.cleaned_data["last_day"] + datetime.timedelta(days=1)),
        )


def _save(stand_in: StandIn, member: Member) -> None:
    before = audit_log.snapshot(stand_in)
    stand_in.save()
    audit_log.record_change(stand_in, before, by=member.handle, actor=member)


def _add(form: AbsenceForm) -> bool:
    """Says whether the stand-in is now named, by this post or by the same one before it."""
    stand_in = form.stand_in()
    with reconfiguring(stand_in.tenant_id):
        if stand_in.overlapping().filter(starts_at__lte=stand_in.starts_at, ends_at=stand_in.ends_at).exists():
            return True
        try:
            stand_in.clean()
        except ValidationError as error:
            form.add_error(None, error.messages)
            return False
        _save(stand_in, form.member)
    return True


@require_http_methods(["GET", "HEAD", "POST"])
@member_view
def page(request: HttpRequest, member: Member) -> HttpResponse:
    if not member.is_supervisor:
        raise PermissionDenied
    form = AbsenceForm(member, request.POST if request.method == "POST" else None)
    if form.is_valid() and _add(form):
        return redirect("away", member.tenant.slug)
    mine = StandIn.objects.filter(Q(absent=member) | Q(deputy=member), ends_at__gt=timezone.now())
    context = {"form": form, "member": member, "stand_ins": mine.select_related("absent__user", "deputy__user")}
    return render(request, "pages/account/away.html", context, status=422 if form.errors else 200)


@require_POST
@member_view
def end(request: HttpRequest, member: Member, stand_in_id: int) -> HttpResponse:
    stand_in = get_object_or_404(StandIn.objects.filter(Q(absent=member) | Q(deputy=member)), pk=stand_in_id)
    with reconfiguring(member.tenant_id):
        for each in [*stand_in.overlapping(), stand_in]:
            each.ends_at = min(each.ends_at, timezone.now())
            each.starts_at = min(each.starts_at, each.ends_at)
            _save(each, member)
    return redirect("away", member.tenant.slug)
