"""How a connector declares its settings. The admin's form and the tenant file's entry follow from the declaration."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, Self, get_origin

import pydantic
from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise
from pydantic.fields import FieldInfo

from connectors.endpoint import Endpoint
from connectors.network.client import Authorizer
from formats.yaml_types import ExactText, Text

# These settings have columns of their own. Every other one that is no secret is a key of `options`.
COLUMNS = ("api", "operations", "read_tools")
EMPTY: tuple[Any, ...] = (None, "", [], {})


@dataclass(frozen=True)
class Input:
    """Annotates a field of `Settings`."""

    label: StrOrPromise
    help_text: StrOrPromise = ""
    is_secret: bool = False  # A secret is text, or a mapping of texts.
    is_address: bool = False  # Secrets are sent there, so a change asks for them again, as a new URL does.


@dataclass(frozen=True)
class Setting:
    name: str
    field: FieldInfo

    @property
    def input(self) -> Input:
        return next((each for each in self.field.metadata if isinstance(each, Input)), Input(self.name))

    @property
    def is_option(self) -> bool:
        return not self.input.is_secret and self.name not in COLUMNS

    @property
    def is_mapping(self) -> bool:
        return get_origin(self.field.annotation) is dict

    def as_credential(self, value: Any) -> str:
        """Credentials are stored as texts."""
        return (json.dumps(value) if self.is_mapping else str(value)) if value else ""


class Settings(pydantic.BaseModel):
    """A setting that is left empty has its default. One without a default is required."""

    model_config = pydantic.ConfigDict(frozen=True, hide_input_in_errors=True)

    def __repr_args__(self) -> Any:
        return []  # Secrets must not reach a log.

    @classmethod
    @cache
    def declared(cls) -> dict[str, Setting]:
        return {name: Setting(name, field) for name, field in cls.model_fields.items()}

    @classmethod
    def of(cls, connection: Endpoint) -> Self:
        """Raises `encryption.Unreadable`."""
        return cls.model_validate(cls._given(connection, connection.credentials))

    @classmethod
    def check(cls, connection: Endpoint, credentials: Mapping[str, str], only: Collection[str] | None = None) -> None:
        """Raises pydantic's errors as Django's, by field."""
        try:
            causes = cls.model_validate(cls._given(connection, credentials)).inconsistencies()
        except pydantic.ValidationError as error:
            causes = {
                str(each["loc"][0]) if each["loc"] else NON_FIELD_ERRORS: (
                    gettext("This field is required.")
                    if each["type"] == "missing"
                    else each["msg"].removeprefix("Value error, ").rstrip(".") + "."
                )
                for each in error.errors()
            }
        if causes := {name: cause for name, cause in causes.items() if only is None or name in only}:
            raise ValidationError(causes)

    def inconsistencies(self) -> dict[str, str]:
        """Settings that are valid alone but not together: the cause, by the name of the one to mend."""
        return {}

    def grant(self, url: str) -> Authorizer | None:
        """What fetches the connection's access tokens, if it uses any."""
        return None

    @classmethod
    def _given(cls, connection: Endpoint, credentials: Mapping[str, str]) -> dict[str, Any]:
        given = plain_values(connection)
        for name, setting in cls.declared().items():
            if name in credentials:
                given[name] = json.loads(credentials[name]) if setting.is_mapping else credentials[name]
        return given


def plain_values(connection: Endpoint) -> dict[str, Any]:
    """The settings that are given, and are no secrets."""
    values = {name: getattr(connection, name) for name in COLUMNS} | connection.options
    return {name: value for name, value in values.items() if value not in EMPTY}


# A name is one input of the form and one key of the file, so the connectors that share a name share its type.
Token = Annotated[
    ExactText,
    Input(
        _("Token"),
        _("An MCP server's bearer token, a model's API key, Stripe's secret key, or Shopify's access token."),
        is_secret=True,
    ),
]
Headers = Annotated[
    dict[str, Text],
    Input(
        _("Headers"),
        _("One line each, such as “Authorization: Bearer …”. Stored ones of other names stay."),
        is_secret=True,
    ),
]
ClientId = Annotated[Text, Input(_("Client id"), _("The identifier of a confidential OAuth client."), is_secret=True)]
ClientSecret = Annotated[ExactText, Input(_("Client secret"), is_secret=True)]
