"""Pydantic AI's model for a connection. Its requests pass the same address guard as all others."""

from functools import lru_cache

from pydantic_ai.models import Model

from connectors.language_model import ModelConnector
from connectors.network.client import TrackedTransport
from tenants.models import Connection


@lru_cache(maxsize=64)
def model_of(connection: Connection, name: str, config_version: int) -> Model:
    """Each provider's SDK takes tens of megabytes, so it is loaded only where it is used."""
    connector = ModelConnector(connection)
    client = TrackedTransport(reuse=True, timeout=connection.timeout_seconds).client()
    if connector.is_anthropic:
        from pydantic_ai.models.anthropic import AnthropicModel
        from pydantic_ai.providers.anthropic import AnthropicProvider

        anthropic = AnthropicProvider(api_key=connector.token, base_url=connector.base_url, http_client=client)
        anthropic.client.max_retries = 0
        return AnthropicModel(name, provider=anthropic)
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    openai = OpenAIProvider(api_key=connector.token, base_url=connector.base_url, http_client=client)
    openai.client.max_retries = 0  # Its own retries would be neither counted nor paid for.
    return OpenAIChatModel(name, provider=openai)
