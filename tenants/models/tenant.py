import zoneinfo
from collections.abc import Callable
from typing import Any, ClassVar, Self

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.db import models
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from django_scopes import ScopedManager

LEAST_SPOT_CHECK_SHARE = 0.001
DRILL_ONE_IN = (5, 10_000)
VERSIONS = {"config_version", "assessment_version"}

# Names become parts of tool names, where "__" separates a connection from its tool.
validate_name = RegexValidator(
    r"^(?!.*__)[A-Za-z0-9][A-Za-z0-9_-]*\Z",
    _("Use letters without accents, digits, hyphens and single underscores, starting with a letter or a digit."),
)


def validate_timezone(name: str) -> None:
    try:
        zoneinfo.ZoneInfo(name)
    except (KeyError, ValueError, OSError) as error:
        raise ValidationError(_("Name a time zone such as Europe/Budapest.")) from error


def languages() -> list[tuple[str, str]]:
    return list(settings.LANGUAGES)


class Tenant(models.Model):
    slug = models.SlugField(_("slug"), unique=True, help_text=_("The queue's address is /t/slug/."))
    name = models.CharField(_("name"), max_length=100)
    timezone = models.CharField(_("time zone"), max_length=64, default="UTC", validators=[validate_timezone])
    language = models.CharField(
        _("language"),
        max_length=10,
        choices=languages,
        default="en",
        help_text=_("Of mail to those who have chosen none."),
    )
    undo_seconds = models.PositiveIntegerField(
        _("undo seconds"),
        default=5,
        validators=[MaxValueValidator(3600)],
        help_text=_("How long an approved action waits, so that a supervisor can take the approval back."),
    )
    is_paused = models.BooleanField(
        _("paused"), default=False, help_text=_("People go on deciding, and every approved action waits.")
    )
    store_content = models.BooleanField(
        _("store inputs and outputs"),
        default=True,
        help_text=_("Switched off, new traces keep only names, times, tokens and costs."),
    )
    require_totp = models.BooleanField(
        _("require two-factor sign-in"),
        default=False,
        help_text=_("Every member must then use an authenticator app or a passkey."),
    )
    require_sso = models.BooleanField(
        _("require single sign-on"),
        default=False,
        help_text=_("Every member must then sign in through the identity provider. A password is not enough."),
    )
    retention_days = models.PositiveIntegerField(
        _("retention in days"),
        null=True,
        blank=True,
        validators=[MinValueValidator(31), MaxValueValidator(36_500)],  # Totals look back 30 days.
        help_text=_("After this, settled proposals lose their personal data and runs are deleted. Empty: never."),
    )
    spot_check_share = models.FloatField(
        _("share for spot checks"),
        null=True,
        blank=True,
        validators=[MinValueValidator(LEAST_SPOT_CHECK_SHARE), MaxValueValidator(1)],
        help_text=_("With 0.05, about one in twenty approved actions gets a second look afterwards. Empty: none."),
    )
    drill_one_in = models.PositiveIntegerField(
        _("decisions for each drill"),
        null=True,
        blank=True,
        validators=[MinValueValidator(DRILL_ONE_IN[0]), MaxValueValidator(DRILL_ONE_IN[1])],
        help_text=_(
            "With 50, about one card in fifty is made up and wrong. The queue says that drills are on. Empty: none."
        ),
    )
    drills_show_names = models.BooleanField(
        _("show drill results by name"),
        default=False,
        help_text=_("Every member then sees each person's catch rate, for drills from now on."),
    )
    restored_at = models.DateTimeField(null=True, editable=False)  # Until an admin has released what a restore held.
    config_version = models.BigIntegerField(default=0, editable=False)
    # The `config_version` of the last change that waiting proposals have to be reassessed for.
    assessment_version = models.BigIntegerField(default=0, editable=False)

    unassessed_fields: ClassVar[set[str]] = {
        *("name", "language", "undo_seconds", "is_paused", "store_content", "require_totp", "require_sso"),
        *("retention_days", "spot_check_share", "drill_one_in", "drills_show_names"),
    }

    class Meta:
        verbose_name = _("tenant")
        verbose_name_plural = _("tenants")

    def __str__(self) -> str:
        return self.name

    def save(self, *args: Any, **kwargs: Any) -> None:
        """The versions may have risen since this row was read, and must never fall."""
        if not self._state.adding and "update_fields" not in kwargs:
            fields = self._meta.concrete_fields
            kwargs["update_fields"] = {each.name for each in fields if not each.primary_key} - VERSIONS
        super().save(*args, **kwargs)

    def get_absolute_url(self) -> str:
        return reverse("queue", args=[self.slug])


class TenantOwned(models.Model):
    """A row of one tenant. A query with no tenant in scope raises."""

    tenant = models.ForeignKey(Tenant, models.PROTECT, related_name="+")

    is_tenant_owned = True  # Prepared SQL then adds the tenant to its condition.
    objects: ClassVar[models.Manager[Self]] = ScopedManager(tenant="tenant")

    class Meta:
        abstract = True

    @classmethod
    def of_all_tenants(cls) -> models.QuerySet[Self]:
        manager: Any = cls.objects
        rows: models.QuerySet[Self] = manager.with_scopes_disabled().all()
        return rows


# For each model, the validators that need modules above it. Its app registers them, and `clean` runs them.
validators: dict[type[models.Model], list[Callable[[Any], None]]] = {}


class Configuration(TenantOwned):
    """A row that admins set. Saving or deleting one raises its tenant's `config_version`."""

    # Any change has the waiting proposals reassessed, unless these say that no assessment reads it.
    is_assessed: ClassVar[bool] = True
    unassessed_fields: ClassVar[set[str]] = set()

    class Meta:
        abstract = True

    def clean(self) -> None:
        for validate in validators.get(type(self), ()):
            validate(self)
