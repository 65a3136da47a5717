from collections.abc import Mapping
from contextlib import suppress

from django.core.exceptions import ValidationError
from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from approvals.models import Proposal
from infra import encryption
from tenants.models import Configuration, Member, TenantOwned
from tenants.models.connection import validate_url
from tenants.signin.credential import Credential

SECRETS = ("bot_token", "app_token", "signing_secret")


class SlackApp(Configuration):
    api_url = models.CharField(
        _("API address"), max_length=500, blank=True, validators=[validate_url], help_text=_("Empty: Slack’s own.")
    )
    encrypted_credentials = models.TextField(editable=False)

    is_assessed = False

    class Meta:
        verbose_name = verbose_name_plural = _("Slack app")
        constraints = [models.UniqueConstraint(fields=["tenant"], name="one_slack_app")]

    def __str__(self) -> str:
        return str(self.tenant)

    @property
    def credentials(self) -> dict[str, str]:
        """Empty if they were stored under another secret key."""
        with suppress(encryption.Unreadable):
            return encryption.decrypt(self.encrypted_credentials)
        return {}

    def set_credentials(self, given: Mapping[str, str]) -> None:
        """One that is not given stays, unless it would go to another address. An empty one is removed."""
        has_moved = not SlackApp.objects.filter(pk=self.pk, api_url=self.api_url).exists()
        merged = ({} if has_moved else self.credentials) | {name: value.strip() for name, value in given.items()}
        credentials = {name: value for name, value in merged.items() if value}
        self._validate(credentials)
        if credentials != self.credentials:
            self.encrypted_credentials = encryption.encrypt(credentials)

    def _validate(self, credentials: dict[str, str]) -> None:
        for name, value in credentials.items():
            if not (value.isascii() and value.isprintable()):
                raise ValidationError({name: _("Use only printable ASCII characters, on one line.")})
        if not credentials.get("bot_token", "").startswith(("xoxb-", "xoxe.xoxb-")):
            raise ValidationError({"bot_token": _("Give the Bot User OAuth Token, which starts with xoxb-.")})
        if not credentials.get("app_token", "xapp-").startswith("xapp-"):
            raise ValidationError({"app_token": _("Give an app-level token, which starts with xapp-.")})
        if not credentials.keys() & {"app_token", "signing_secret"}:
            raise ValidationError({"app_token": _("Give an app-level token or a signing secret, or no click arrives.")})
        # Slack hands a click to any one of an app's sockets, and that might be the other tenant's.
        others = SlackApp.of_all_tenants().exclude(tenant=self.tenant_id).filter(api_url=self.api_url)
        for name in credentials.keys() - {"signing_secret"}:
            if any(other.credentials.get(name) == credentials[name] for other in others):
                raise ValidationError({name: _("Another tenant uses this app. Each tenant needs one of its own.")})


class SlackStatus(TenantOwned):
    """What changes as the app runs. It is kept apart, since saving a setting reloads the whole configuration."""

    app = models.OneToOneField(SlackApp, models.CASCADE, primary_key=True, related_name="status")
    not_before = models.DateTimeField(
        null=True, default=timezone.now
    )  # The sender's lease. Null: Slack refuses the app.
    rests = models.JSONField(default=dict)  # For each of Slack's rate limits, the Unix time of the next call.
    trouble = models.TextField(blank=True)
    socket_trouble = models.TextField(blank=True)

    def __str__(self) -> str:
        return f"Status of Slack app {self.app_id}"


class SlackLink(Credential):
    """A Slack user whom a member has declared to be themselves."""

    app = models.ForeignKey(SlackApp, models.CASCADE, related_name="+", editable=False)
    workspace_id = models.CharField(max_length=30)
    slack_user_id = models.CharField(max_length=30)
    name = models.CharField(_("Slack user"), max_length=200)
    wants_cards = models.BooleanField(default=False)  # As direct messages.

    class Meta:
        verbose_name = _("Slack link")
        verbose_name_plural = _("Slack links")
        constraints = [
            models.UniqueConstraint(fields=["member"], name="one_slack_link_per_member"),
            models.UniqueConstraint(fields=["app", "workspace_id", "slack_user_id"], name="slack_user_linked_once"),
        ]

    def __str__(self) -> str:
        return self.name


class SlackMessage(TenantOwned):
    """A card that is in Slack, or is to be. It holds no text, and is drawn anew from its proposal each time."""

    app = models.ForeignKey(SlackApp, models.CASCADE, related_name="+", db_index=False)
    proposal = models.ForeignKey(Proposal, models.CASCADE, related_name="+", db_index=False)
    occasion = models.CharField(max_length=100)  # Whom it is for, and why. Each gets one message.
    topic = models.CharField(max_length=10)
    member = models.ForeignKey(Member, models.CASCADE, null=True, related_name="+", db_index=False)  # For a direct one.
    channel = models.CharField(max_length=30, blank=True)
    language = models.CharField(max_length=10)
    ts = models.CharField(max_length=30, blank=True)  # Slack's id of it, once it is posted.
    shown = models.CharField(max_length=64, blank=True)  # A digest of what it shows.
    due_at = models.DateTimeField(null=True)  # When it has to be drawn again.

    class Meta:
        constraints = [models.UniqueConstraint(fields=["proposal", "occasion"], name="slack_message_unique")]
        indexes = [models.Index(fields=["due_at"], condition=Q(due_at__isnull=False), name="slack_message_due")]

    def __str__(self) -> str:
        return f"{self.occasion}: {self.proposal_id}"
