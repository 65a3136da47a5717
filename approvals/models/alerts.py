from django.core.exceptions import ValidationError
from django.core.validators import RegexValidator
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from infra import encryption
from tenants.models import Configuration, Member, Team, Tenant, TenantOwned
from tenants.models.connection import validate_url
from tenants.models.tenant import languages

CHANNEL_ID = _("Give the channel’s id, such as C0123456789, and not its name. Slack shows it in the channel’s details.")


class Topic(models.TextChoices):
    NEW = "new", _("New proposals")
    OVERDUE = "overdue", _("Overdue proposals")
    ATTENTION = "attention", _("Actions that need attention")


def every_topic() -> list[str]:
    return list(Topic.values)


class SlackChannel(Configuration):
    """A channel of any type. The class keeps its name, which is in admin URLs and in stored audit events."""

    name = models.CharField(_("name"), max_length=80)
    type = models.CharField(_("type"), max_length=20, default="slack")  # A key of `alerts.channels.CHANNELS`.
    channel = models.CharField(
        _("Slack channel"),
        max_length=30,
        blank=True,
        validators=[RegexValidator(r"^[CG][A-Z0-9]{2,}\Z", CHANNEL_ID)],
        help_text=_(
            "In place of a webhook, for cards with buttons through the Slack app. Its id, such as C0123456789."
        ),
    )
    team = models.ForeignKey(
        Team,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="+",
        verbose_name=_("team"),
        help_text=_("Only what this team can act on. Empty: everything."),
    )
    topics = models.JSONField(_("topics"), default=every_topic)
    language = models.CharField(_("language"), max_length=10, choices=languages, default="en")
    encrypted_credentials = models.TextField(editable=False)  # Whoever has the address can post.

    is_assessed = False

    class Meta:
        verbose_name = _("alert channel")
        verbose_name_plural = _("alert channels")
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["tenant", "name"], name="slack_channel_name_unique")]

    def __str__(self) -> str:
        return self.name

    @property
    def url(self) -> str:
        return encryption.decrypt(self.encrypted_credentials)["url"]

    def set_url(self, url: str) -> None:
        if self.channel:
            if url:
                raise ValidationError({"url": _("Give a webhook or a Slack channel, and not both.")})
            self.encrypted_credentials = ""
            return
        try:
            validate_url(url)
        except ValidationError as error:
            raise ValidationError({"url": _("Give the whole address of an incoming webhook.")}) from error
        try:
            is_same = bool(self.encrypted_credentials) and self.url == url
        except encryption.Unreadable:
            is_same = False
        if not is_same:
            self.encrypted_credentials = encryption.encrypt({"url": url})


AlertChannel = SlackChannel


class Subscription(TenantOwned):
    """How far along the audit chain a person or a channel has been told."""

    member = models.ForeignKey(Member, models.CASCADE, null=True, related_name="+")
    personal_type = models.CharField(max_length=20, default="email")  # A member has a row for each personal channel.
    channel = models.OneToOneField(AlertChannel, models.CASCADE, null=True, related_name="subscription")
    topics = models.JSONField(default=every_topic)  # A person's choice. A channel has its own.
    # Numbers of seals: the last that it has heard of, and the last that it should.
    told = models.BigIntegerField(default=0)
    newest = models.BigIntegerField(default=0)
    not_before = models.DateTimeField(default=timezone.now)
    trouble = models.TextField(blank=True)  # Why the last message did not get through.

    class Meta:
        constraints = [models.UniqueConstraint(fields=["member", "personal_type"], name="subscription_member_unique")]

    def __str__(self) -> str:
        return str(self.member or self.channel)

    @property
    def type(self) -> str:
        return self.channel.type if self.channel else self.personal_type


class AlertProgress(TenantOwned):
    """How far along a tenant's audit chain the subscriptions have been brought."""

    tenant = models.OneToOneField(Tenant, models.CASCADE, primary_key=True, related_name="+")
    noted = models.BigIntegerField(default=0)

    def __str__(self) -> str:
        return f"Alerts up to seal {self.noted}"
