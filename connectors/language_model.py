"""A language model's endpoint. Hosted agents talk to it through Pydantic AI; this only describes and tries it."""

from django.utils.translation import gettext_lazy

from connectors.base import Call, Connector
from connectors.network.client import TrackedTransport
from connectors.network.exchange import exchange
from connectors.outcomes import Blocked, Done, Outcome
from connectors.settings import Settings, Token
from formats.messages import Message

CHAT_COMPLETIONS, ANTHROPIC = "chat_completions", "anthropic"
APIS = [(CHAT_COMPLETIONS, "OpenAI chat completions"), (ANTHROPIC, "Anthropic messages")]


class ModelSettings(Settings):
    token: Token = ""
    api: str = ""


class ModelConnector(Connector):
    label = gettext_lazy("Language model")
    settings = ModelSettings
    has_tools = False
    acts = False
    default_timeout = 60

    @property
    def is_anthropic(self) -> bool:
        return self.connection.api == ANTHROPIC

    @property
    def base_url(self) -> str:
        """Anthropic's client adds /v1 by itself, and people paste the address either way."""
        url = self.connection.url.rstrip("/")
        return (
            url.removesuffix("/messages").removesuffix("/v1")
            if self.is_anthropic
            else url.removesuffix("/chat/completions")
        )

    @property
    def token(self) -> str:
        """Never empty, or a provider's client would send the key that it finds in this server's environment."""
        return self.connection.credentials.get("token") or "none"

    def carries_key(self, call: Call) -> bool:
        return False

    async def send(self, transport: TrackedTransport, call: Call) -> Outcome:
        return Blocked("not_a_target", "A model carries out no actions.")

    async def probe(self, transport: TrackedTransport) -> Outcome:
        if self.is_anthropic:
            path, headers = "/v1/models", {"x-api-key": self.token, "anthropic-version": "2023-06-01"}
        else:
            path, headers = "/models", {"Authorization": f"Bearer {self.token}"}
        outcome = await exchange(transport, "GET", self.base_url + path, headers)
        return Done(Message("It listed its models.")) if isinstance(outcome, Done) else outcome
