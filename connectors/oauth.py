"""OAuth 2 access tokens, by the client-credentials grant. Each process keeps its own, in memory only."""

import asyncio
import time
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

import httpx2
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from connectors.failures import error_from_exception, first_cause
from connectors.network.client import TrackedTransport, own_headers
from connectors.outcomes import Blocked, CallError, CallFailed, NotTaken, error_from_status
from connectors.settings import ClientId, ClientSecret, Input, Settings
from formats.messages import Message
from formats.yaml_types import Text

USUAL_LIFE_SECONDS = 3600  # For a token that does not say.
MARGIN_SECONDS = 60


@dataclass(frozen=True)
class Grant:
    token_url: str
    client_id: str
    client_secret: str = field(repr=False)
    client_auth: Literal["basic", "body"] = "basic"
    parameters: tuple[tuple[str, str], ...] = ()
    header: str = "Authorization"

    async def authorize(self, request: httpx2.Request, timeout: float, rejected: str = "") -> str:
        async with _fetching[asyncio.get_running_loop(), self]:  # A burst of calls asks for one token.
            token, expires_at = _tokens.get(self, ("", 0.0))
            if token == rejected or expires_at < time.monotonic():
                token, expires_at = _tokens[self] = await self._fetch(timeout)
        request.headers[self.header] = f"Bearer {token}" if self.header == "Authorization" else token
        return token

    def forget_token(self) -> None:
        _tokens.pop(self, None)

    async def _fetch(self, timeout: float) -> tuple[str, float]:
        from authlib.integrations.httpx_client import AsyncOAuth2Client

        # On a transport of its own, the request for a token cannot count as having sent the action.
        transport = TrackedTransport(reuse=False, timeout=timeout)
        method = "client_secret_basic" if self.client_auth == "basic" else "client_secret_post"
        options: dict[str, Any] = {"transport": transport, "headers": own_headers({}), "timeout": timeout}
        parameters: dict[str, Any] = {name: value for name, value in self.parameters if value}
        try:
            async with AsyncOAuth2Client(
                self.client_id, self.client_secret, method, trust_env=False, **options
            ) as client:
                granted = await client.fetch_token(self.token_url, grant_type="client_credentials", **parameters)
            token, life = granted["access_token"], float(granted.get("expires_in") or USUAL_LIFE_SECONDS)
            if not (token and token.isascii() and token.isprintable()):
                raise ValueError("It cannot go into a header.")
        except Exception as error:
            raise CallFailed(_without_token(error, transport)) from None
        return token, time.monotonic() + life - min(MARGIN_SECONDS, life / 2)


_tokens: dict[Grant, tuple[str, float]] = {}
_fetching: defaultdict[tuple[asyncio.AbstractEventLoop, Grant], asyncio.Lock] = defaultdict(asyncio.Lock)


def _without_token(error: Exception, transport: TrackedTransport) -> CallError:
    from authlib.integrations.base_client import OAuthError

    is_refusal, status = isinstance(first_cause(error), OAuthError), transport.status
    if status is None or (status < 300 and not is_refusal):
        cause = error_from_exception(error, transport)
        is_final = isinstance(cause, Blocked)
    else:
        cause = error_from_status(status, said=str(error) if is_refusal else "", retry_after=transport.retry_after)
        is_final = status < 500 and status not in (408, 409, 429)
    message = Message("Mehet got no access token. {rest}", rest=cause.message)
    return (Blocked if is_final else NotTaken)("not_sent", message, cause.retry_after)


class OAuthSettings(Settings):
    """In the tenant file, these stand under `oauth`."""

    client_id: ClientId = ""
    client_secret: ClientSecret = ""
    token_url: Annotated[
        str,
        Input(
            _("OAuth token URL"), _("Mehet then fetches access tokens with the client id and secret."), is_address=True
        ),
    ] = ""
    scope: Annotated[Text, Input(_("OAuth scope"), _("Several are separated by spaces."))] = ""
    audience: Annotated[Text, Input(_("OAuth audience"), _("Only if the server asks for one."))] = ""
    resource: Annotated[Text, Input(_("OAuth resource"), _("Only if the server asks for one."))] = ""
    client_auth: Annotated[
        Literal["basic", "body"],
        Input(_("OAuth client authentication"), _("Where the id and the secret go. Empty: basic, which is a header.")),
    ] = "basic"

    def inconsistencies(self) -> dict[str, str]:
        needed = ("token_url", "client_id", "client_secret")
        if not self.model_fields_set & OAuthSettings.model_fields.keys():
            return {}
        cause = gettext("OAuth needs a token URL, a client id and a client secret.")
        return {name: cause for name in needed if not getattr(self, name)}

    def grant(self, url: str) -> Grant | None:
        parameters = ("scope", self.scope), ("audience", self.audience), ("resource", self.resource)
        if not self.token_url:
            return None
        return Grant(self.token_url, self.client_id, self.client_secret, self.client_auth, parameters)
