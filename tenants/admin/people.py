from typing import Any

from django import forms
from django.conf import settings
from django.contrib import admin, messages
from django.core.exceptions import ValidationError
from django.db.models import Exists, OuterRef, Q
from django.http import HttpRequest
from django.utils import timezone
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _
from unfold.decorators import display
from unfold.widgets import UnfoldAdminEmailInputWidget

from formats import money
from tenants import mail
from tenants.accounts import account_for, set_password, welcome
from tenants.admin.base import ConfigurationAdmin
from tenants.admin.fields import PairsField, secret_field
from tenants.admin.forms import ConfigurationForm
from tenants.admin.scope import AdminRequest
from tenants.audit import audit_log
from tenants.models import Mail, Member, StandIn, Team, User
from tenants.signin import lockout


class MemberForm(ConfigurationForm):
    email = forms.EmailField(label=_("E-mail address"), max_length=254, widget=UnfoldAdminEmailInputWidget)
    password = secret_field(
        _("Password"),
        _("Leave it empty to invite them by e-mail. It counts only for an account that this tenant makes."),
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance.pk:
            self.fields["email"].initial, self.fields["email"].disabled = self.instance.handle, True

    def clean_limits(self) -> dict[str, str]:
        return self._amounts("limits")

    def clean_daily_limits(self) -> dict[str, str]:
        return self._amounts("daily_limits")

    def _amounts(self, field: str) -> dict[str, str]:
        limits = {}
        for currency, typed in self.cleaned_data[field].items():
            try:
                limits[currency] = money.as_plain(typed, money.currency_code(currency))
            except ValueError as error:
                raise ValidationError(f"{currency}: {error}") from error
        return limits

    def clean(self) -> None:
        member, password = self.instance, self.cleaned_data.get("password", "")
        by_operator = getattr(self.request.user, "is_superuser", False)
        if member.pk and member.user_id == self.request.user.pk and not by_operator:
            cause = _("You would lock yourself out. Ask another admin to do this.")
            if lost := [name for name in ("is_admin", "is_active") if not self.cleaned_data.get(name)]:
                raise ValidationError(dict.fromkeys(lost, cause))
        self._clean_is_limited()
        if member.pk and password:
            self.sets_password = member.user.confined_to_id == member.tenant_id and not member.user.is_superuser
            if not (self.sets_password or member.is_invited):  # Until they join, nothing says whose the account is.
                cause = _(
                    "This tenant did not make the account, so "
                    "only its holder can change this, or an operator under Accounts."
                )
                raise ValidationError({"password": cause})
            set_password(member.user if self.sets_password else User(), password)
        if not member.pk and (email := self.cleaned_data.get("email")):
            if Member.objects.filter(handle=email.lower()).exists():
                raise ValidationError({"email": _("This person is a member already, perhaps an inactive one.")})
            member.user = account_for(member.tenant, email, password, by_operator=by_operator)
            member.handle, member.is_invited = member.user.email, not by_operator

    def _clean_is_limited(self) -> None:
        """Limits alone make a member limited, so switching that off has to take them away."""
        if "is_limited" not in self.changed_data or self.cleaned_data.get("is_limited"):
            return
        if self.cleaned_data.get("limits") not in ({}, self.initial["limits"]):
            self.add_error("limits", _("Switch “Limited” on again, or leave the limits as they were."))
        else:
            self.cleaned_data["limits"] = {}


@admin.register(Member)
class MemberAdmin(ConfigurationAdmin):
    form = MemberForm
    structured = {"limits": PairsField, "daily_limits": PairsField}
    deletable = False
    actions = ["invite"]
    list_display = ["name", "email", "roles", "team_names", "reach", "standing"]
    list_filter = ["is_active", "teams"]
    search_fields = ["name", "handle"]
    fieldsets = [
        (None, {"fields": ["email", "name", "password", "is_active"]}),
        (_("Roles"), {"fields": ["is_supervisor", "is_admin", "is_auditor"]}),
        (
            _("Authority"),
            {
                "description": _("Teams that you add under Teams appear here."),
                "fields": ["teams", "is_limited", "limits", "daily_limits"],
            },
        ),
    ]

    def get_queryset(self, request: HttpRequest) -> Any:
        has_not_come = Q(invited__is_invited=True) | Q(invited__user__last_login=None)
        given_up = Mail.objects.filter(has_not_come, invited=OuterRef("pk"), due_at=None)
        return super().get_queryset(request).prefetch_related("teams").annotate(is_unreached=Exists(given_up))

    @admin.display(description=_("e-mail address"), ordering="handle")
    def email(self, member: Member) -> str:
        return member.handle

    @admin.display(description=_("Roles"))
    def roles(self, member: Member) -> str:
        held = [name for name in ("is_supervisor", "is_admin", "is_auditor") if getattr(member, name)]
        return capfirst(", ".join(str(self.opts.get_field(name).verbose_name) for name in held)) or ""

    @admin.display(description=_("teams"))
    def team_names(self, member: Member) -> str:
        return ", ".join(team.name for team in member.teams.all())

    @display(  # type: ignore[untyped-decorator]
        description=_("status"),
        label={"inactive": "", "unreached": "danger", "invited": "warning", "active": "success"},
    )
    def standing(self, member: Any) -> tuple[str, Any]:
        if not member.is_active:
            return "inactive", _("Inactive")
        if member.is_unreached:
            return "unreached", _("Invitation not delivered")
        return ("invited", _("Invited")) if member.is_invited else ("active", _("Active"))

    @admin.display(description=_("limits"))
    def reach(self, member: Member) -> str:
        if not (member.is_supervisor and member.is_limited):
            return ""
        return " · ".join(money.display(most, code) for code, most in member.limits.items()) or str(_("No amounts"))

    def save_model(self, request: AdminRequest, obj: Any, form: Any, change: bool) -> None:
        has_password = bool(form.cleaned_data["password"])
        if obj.user.pk is None:
            obj.user.save()
        elif change and has_password:
            if form.sets_password:
                obj.user.save(update_fields=["password"])
            by, verb = {"by": request.user.get_username()}, "password_offered" if obj.is_invited else "password_set"
            audit_log.record(obj, verb, tenant_id=obj.tenant_id, actor=request.member, text=by)
        elif has_password and not obj.is_invited:
            messages.warning(request, _("%s has an account already, and keeps its password.") % obj.handle)
        super().save_model(request, obj, form, change)
        if risk := lockout.risk(obj.tenant):  # It only warns, because taking access away must always work.
            messages.warning(request, risk)
        is_theirs = has_password and (not obj.is_invited or obj.user.confined_to_id == obj.tenant_id)
        is_invited = not change and welcome(obj, has_their_password=is_theirs)
        if has_password and obj.is_invited:
            said = _("%s joins on signing in with that password. If they had an account, they are invited instead.")
            messages.info(request, said % obj.handle)
        elif is_invited:
            self._say_invited(request, [obj])

    @admin.action(description=_("Send the invitation again"))
    def invite(self, request: HttpRequest, chosen: Any) -> None:
        active = [member for member in chosen if member.is_active]
        for member in active:
            mail.invite(member)
        if active:
            self._say_invited(request, active)
        if inactive := [member.handle for member in chosen if not member.is_active]:
            messages.warning(request, _("Inactive members get no invitation: %s.") % ", ".join(inactive))

    def _say_invited(self, request: HttpRequest, members: list[Member]) -> None:
        if settings.SENDS_MAIL:
            addresses = ", ".join(member.handle for member in members)
            messages.success(request, _("An invitation is on its way to %s.") % addresses)
        else:
            messages.warning(
                request,
                _("No e-mail is sent, because EMAIL_URL is not set. Invitations are printed in the worker's output."),
            )


@admin.register(Team)
class TeamAdmin(ConfigurationAdmin):
    fields = ["name"]
    list_display = ["name", "member_names"]

    def get_queryset(self, request: HttpRequest) -> Any:
        return super().get_queryset(request).prefetch_related("members")

    @admin.display(description=_("members"))
    def member_names(self, team: Team) -> str:
        return ", ".join(member.name for member in team.members.all() if member.is_active)


@admin.register(StandIn)
class StandInAdmin(ConfigurationAdmin):
    list_display = ["absent", "deputy", "starts_at", "ends_at", "standing"]
    list_select_related = ["absent__user", "deputy__user"]
    fieldsets = [
        (
            None,
            {
                "description": _(
                    "The stand-in approves with the absent person's teams and limits, also what is already waiting. "
                    "The two never count as two approvers. Times are in the tenant's time zone."
                ),
                "fields": ["absent", "deputy", "starts_at", "ends_at"],
            },
        )
    ]

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        return {"starts_at": timezone.localtime().replace(second=0, microsecond=0)}

    @display(description=_("status"), label={"planned": "info", "in force": "success", "off": "warning", "ended": ""})  # type: ignore[untyped-decorator]
    def standing(self, stand_in: StandIn) -> tuple[str, Any]:
        if stand_in.switched_off and max(stand_in.starts_at, timezone.now()) < stand_in.ends_at:
            return "off", _("Switched off")
        if stand_in.is_in_force:
            return "in force", _("in force")
        will_start = timezone.now() < stand_in.starts_at < stand_in.ends_at
        return ("planned", _("Planned")) if will_start else ("ended", _("Ended"))
