"""Reads a model call's token counts under the names that tracers give them."""

import re
from collections.abc import Mapping
from typing import Any

MOST_TOKENS = 50_000_000  # For one call. It keeps every sum of costs within 64 bits.

INPUT = ("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt")
OUTPUT = ("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion")
TOTAL = ("gen_ai.usage.total_tokens", "llm.usage.total_tokens", "llm.token_count.total", "ai.usage.totalTokens")
# Anthropic's API has these two fields, beside a count of input that leaves them out.
ANTHROPICS_READ, ANTHROPICS_WRITE = "gen_ai.usage.cache_read_input_tokens", "gen_ai.usage.cache_creation_input_tokens"
CACHE_READ = (
    "gen_ai.usage.cache_read.input_tokens",
    "llm.token_count.prompt_details.cache_read",  # OpenInference
    "gen_ai.usage.details.cache_read_tokens",  # Pydantic AI
    "gen_ai.usage.details.cache_read_input_tokens",
    "gen_ai.usage.details.cached_tokens",
    "gen_ai.usage.input_tokens.cached",  # Sentry
    "ai.usage.inputTokenDetails.cacheReadTokens",  # Vercel's AI SDK
    "ai.usage.cachedInputTokens",
    "gen_ai.usage.cached_input_tokens",
    "gen_ai.usage.cached_tokens",
    "gen_ai.usage.cache_read_tokens",
    ANTHROPICS_READ,  # OpenLLMetry and Strands, for any provider
)
CACHE_WRITE = (
    "gen_ai.usage.cache_write.input_tokens",
    "gen_ai.usage.cache_creation.input_tokens",
    "llm.token_count.prompt_details.cache_write",
    "gen_ai.usage.details.cache_write_tokens",
    "gen_ai.usage.details.cache_creation_input_tokens",
    "gen_ai.usage.input_tokens.cache_write",
    "ai.usage.inputTokenDetails.cacheWriteTokens",
    "gen_ai.usage.cache_write_input_tokens",
    "gen_ai.usage.cache_write_tokens",
    "gen_ai.usage.cache_creation_tokens",
    ANTHROPICS_WRITE,
)


class Unusable(Exception):
    pass


def _count(attributes: Mapping[str, Any], names: tuple[str, ...]) -> int:
    given = next((attributes[name] for name in names if attributes.get(name) not in (None, "")), 0)
    found = re.fullmatch(r"([0-9]{1,9})(\.0)?", str(given))
    if found is None or int(found[1]) > MOST_TOKENS:
        raise Unusable(f"A token count must be a whole number from 0 to {MOST_TOKENS}.")
    return int(found[1])


def _leaves_cache_out(attributes: Mapping[str, Any], model: str, given: int, cached: int, output: int) -> bool:
    """The conventions count cached tokens as input. Some senders pass on Anthropic's figure, which does not."""
    if cached > given:
        return True
    if totals := [str(attributes[name]).removesuffix(".0") for name in TOTAL if name in attributes]:
        return totals[0] == str(given + cached + output)
    cache_names = attributes.keys() & {*CACHE_READ, *CACHE_WRITE}
    return "claude" in model.lower() and cache_names <= {ANTHROPICS_READ, ANTHROPICS_WRITE}


def token_counts(attributes: Mapping[str, Any], model: str) -> dict[str, int]:
    given, output, read, written = (_count(attributes, names) for names in (INPUT, OUTPUT, CACHE_READ, CACHE_WRITE))
    if _leaves_cache_out(attributes, model, given, read + written, output):
        given += read + written
    return {"input_tokens": given, "output_tokens": output, "cache_read_tokens": read, "cache_write_tokens": written}
