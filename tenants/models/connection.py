from collections.abc import Mapping
from typing import Any

import httpx2
from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from connectors import CONNECTORS, address_names, option_names
from connectors.base import Connector
from connectors.language_model import APIS
from connectors.network.client import LONGEST_TIMEOUT
from connectors.settings import EMPTY
from infra import encryption
from tenants.connections import connector_choices
from tenants.models.tenant import Configuration, validate_name


def validate_url(value: str) -> None:
    try:
        url = httpx2.URL(value)
    except httpx2.InvalidURL as error:
        raise ValidationError(str(error)) from error
    if url.scheme not in ("http", "https") or not url.host or " " in value or (url.port or 0) > 65535:
        raise ValidationError(_("Give a whole address that starts with https:// or http://."))
    if url.userinfo:
        raise ValidationError(_("Leave the password out of the address, where it would be stored unencrypted."))


class Connection(Configuration):
    """An outside system, and the credentials to reach it."""

    name = models.CharField(_("name"), max_length=40, validators=[validate_name])
    type = models.CharField(_("type"), max_length=20, choices=connector_choices)
    url = models.CharField(
        _("URL"),
        max_length=500,
        blank=True,
        validators=[validate_url],
        help_text=_(
            "A webhook's or MCP server's address, the base of a REST API or a model, https://yours.zendesk.com "
            "or https://yours.myshopify.com. Leave it empty for Stripe."
        ),
    )
    api = models.CharField(_("API"), max_length=20, blank=True, choices=APIS, help_text=_("Empty: chat completions."))
    idempotent = models.BooleanField(
        _("idempotent"),
        default=False,
        help_text=_("Only if the target acts once for each key, however often it is sent. Mehet then retries freely."),
    )
    timeout_seconds = models.PositiveIntegerField(
        _("time-out in seconds"),
        default=15,
        blank=True,
        help_text=_("Empty: 15, and 60 for a model."),
        validators=[MinValueValidator(1), MaxValueValidator(LONGEST_TIMEOUT)],
    )
    read_tools = models.JSONField(
        _("read-only tools"), default=list, blank=True, help_text=_("One per line. Every other tool counts as a write.")
    )
    operations = models.JSONField(
        _("operations"),
        default=dict,
        blank=True,
        help_text=_(
            "YAML, such as “get_order: GET /orders/{id}”. "
            "For a form: “refund: {request: POST /refunds, encoding: form}”. "
            "For GraphQL, give request and graphql."
        ),
    )
    # The settings that a connector declares, and that are neither secrets nor columns.
    options = models.JSONField(default=dict, editable=False)
    is_paused = models.BooleanField(_("paused"), default=False, help_text=_("Its actions and callbacks wait."))
    is_active = models.BooleanField(default=True, editable=False)  # Off once removed while records still name it.
    encrypted_credentials = models.TextField(blank=True, editable=False)

    has_moved = False  # This instance has another URL than the one at which its tools were discovered.

    unassessed_fields = {"is_paused", "timeout_seconds"}

    class Meta:
        verbose_name = _("connection")
        verbose_name_plural = _("connections")
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["tenant", "name"], name="connection_name_unique")]

    def __str__(self) -> str:
        return self.name

    def clean(self) -> None:
        if self.type in CONNECTORS:
            self.url = self.url or self.connector.default_url
            self.timeout_seconds = self.timeout_seconds or self.connector.default_timeout
            if not self.url:
                raise ValidationError({"url": _("This field is required.")})
            self.connector.validate()
            self._validate_addresses()
            super().clean()

    def _validate_addresses(self) -> None:
        for name in self.options.keys() & address_names():
            try:
                validate_url(self.options[name])
            except ValidationError as error:
                raise ValidationError({name: error.messages}) from error

    def option_values(self) -> dict[str, Any]:
        """Those of every type, with None where none is set, so that each is audited and merged as a column is."""
        return {**dict.fromkeys(option_names()), **self.options}

    def set_option(self, name: str, value: Any) -> None:
        options = self.options | {name: value}  # A new dict, because a copy of this row shares the old one.
        self.options = {key: each for key, each in options.items() if each not in EMPTY}

    @property
    def addresses(self) -> dict[str, str]:
        """Where its secrets are sent."""
        return {name: self.options.get(name, "") for name in address_names()} | {"url": self.url}

    @property
    def connector(self) -> Connector:
        return CONNECTORS[self.type](self)

    @property
    def credentials(self) -> dict[str, str]:
        return encryption.decrypt(self.encrypted_credentials) if self.encrypted_credentials else {}

    def set_credentials(self, given: Mapping[str, str]) -> None:
        """Stores those given. The others are kept, but never follow the connection to another address."""
        stored = Connection.objects.filter(pk=self.pk).first()
        try:
            kept = stored.credentials if stored else {}
        except encryption.Unreadable:
            kept = {}
        if stored and stored.type != self.type:
            kept = {}
        if stored and stored.addresses != self.addresses and (missing := sorted(kept.keys() - given.keys())):
            raise ValidationError({name: _("Enter this again, because the URL has changed.") for name in missing})
        credentials = {name: value for name, value in {**kept, **given}.items() if value}
        self.connector.validate_credentials(credentials)
        if credentials != kept or not credentials:
            self.encrypted_credentials = encryption.encrypt(credentials) if credentials else ""
