from typing import Any, ClassVar

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.core.exceptions import ValidationError
from django.db import models
from django.utils.translation import gettext_lazy as _

from formats import money
from tenants.models.tenant import Configuration, Tenant


class UserManager(BaseUserManager["User"]):
    def get_by_natural_key(self, username: str | None) -> "User":
        return self.get(email=(username or "").lower())

    def create_superuser(self, email: str, password: str | None = None) -> "User":
        user = self.model(email=email.lower(), is_superuser=True)
        user.set_password(password)
        user.save()
        return user


class User(AbstractBaseUser):
    """An account. What its holder may do comes from their memberships."""

    email = models.EmailField(_("e-mail address"), unique=True)
    is_active = models.BooleanField(_("active"), default=True)
    is_superuser = models.BooleanField(
        _("operator"), default=False, help_text=_("Creates tenants, and configures every one of them.")
    )
    # That tenant's admins chose the password, so the account must not open any other tenant.
    confined_to = models.ForeignKey(Tenant, models.PROTECT, null=True, editable=False, related_name="+")
    language = models.CharField(_("language"), max_length=10, blank=True)
    sign_outs = models.PositiveIntegerField(default=0, editable=False)  # Raising it ends every session.
    uses_shortcuts = models.BooleanField(_("Single-key shortcuts"), default=True)

    objects: ClassVar[UserManager] = UserManager()

    USERNAME_FIELD = EMAIL_FIELD = "email"

    class Meta:
        verbose_name = _("account")
        verbose_name_plural = _("accounts")

    def clean(self) -> None:
        self.email = self.email.lower()

    def get_session_auth_hash(self) -> str:
        return f"{super().get_session_auth_hash()}-{self.sign_outs}"

    def has_perm(self, perm: str, obj: Any = None) -> bool:
        return self.is_superuser

    def has_module_perms(self, app_label: str) -> bool:
        return self.is_superuser


class Team(Configuration):
    name = models.CharField(_("name"), max_length=60)

    class Meta:
        verbose_name = _("team")
        verbose_name_plural = _("teams")
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["tenant", "name"], name="team_name_unique")]

    def __str__(self) -> str:
        return self.name


class Principal(Configuration):
    """Someone who acts in a tenant: a person or an agent. Never deleted, because the records name them."""

    handle = models.CharField(max_length=254, editable=False)  # A person's e-mail address, an agent's name.
    name = models.CharField(_("name"), max_length=100)
    is_active = models.BooleanField(_("active"), default=True, help_text=_("Switch this off to take all access away."))
    is_suspended = models.BooleanField(
        _("suspended"), default=False, help_text=_("It can propose nothing, and its approved actions wait.")
    )
    pending_proposals = models.PositiveIntegerField(
        _("pending proposals"), default=5000, help_text=_("With this many in the queue, it can propose no more.")
    )
    upload_mib_per_day = models.PositiveIntegerField(
        _("uploads per day"), default=500, help_text=_("In MiB, over the last 24 hours.")
    )
    answers_questions = models.BooleanField(
        _("answers questions"), default=False, help_text=_("Supervisors can then ask it about its proposals.")
    )

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["tenant", "handle"], name="principal_handle_unique")]

    def __str__(self) -> str:
        return self.name


class Member(Principal):
    user = models.ForeignKey(User, models.PROTECT, editable=False, related_name="+")
    is_supervisor = models.BooleanField(_("supervisor"), default=False, help_text=_("Decides proposals."))
    is_admin = models.BooleanField(_("admin"), default=False, help_text=_("Configures this tenant."))
    is_auditor = models.BooleanField(_("auditor"), default=False, help_text=_("Reads proposals and their history."))
    is_invited = models.BooleanField(default=False, editable=False)  # They have no access until they accept.
    teams = models.ManyToManyField(Team, blank=True, related_name="members", verbose_name=_("teams"))
    is_limited = models.BooleanField(
        _("limited"), default=False, help_text=_("A currency that is not listed below is then out of reach.")
    )
    limits = models.JSONField(
        _("limits"), default=dict, blank=True, help_text=_("The largest amounts to approve, one per line: EUR: 500")
    )
    daily_limits = models.JSONField(
        _("daily limits"),
        default=dict,
        blank=True,
        help_text=_("The most to approve in one day, one per line: EUR: 5000. Other currencies have no daily limit."),
    )

    unassessed_fields = {"name", "is_admin", "is_auditor"}

    class Meta:
        verbose_name = _("member")
        verbose_name_plural = _("members")

    def clean(self) -> None:
        if not (self.is_supervisor or self.is_admin or self.is_auditor):
            raise ValidationError(_("Give the member at least one role."))
        self.limits, self.daily_limits = self._amounts("limits"), self._amounts("daily_limits")
        self.is_limited = self.is_limited or bool(self.limits)

    def _amounts(self, field: str) -> dict[str, str]:
        amounts = {}
        for given, amount in getattr(self, field).items():
            try:
                currency = money.currency_code(given)
                amounts[currency] = format(money.parse_amount(amount, currency, may_be_zero=True), "f")
            except ValueError as error:
                raise ValidationError({field: f"{given}: {error}"}) from error
        if len(amounts) < len(getattr(self, field)):
            raise ValidationError({field: _("A currency is listed twice.")})
        return amounts

    @property
    def can_decide(self) -> bool:
        return self.is_supervisor and self.is_active and not self.is_invited and self.user.is_active

    def reaches(self, amount_minor: int | None, currency: str) -> bool:
        if not self.is_limited or amount_minor is None:
            return True
        return currency in self.limits and amount_minor <= money.to_minor(self.limits[currency], currency)
