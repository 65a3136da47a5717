"""A read through the gateway against the same call made directly, and the page of a large run.

python -m benchmarks.gateway
"""

import asyncio
import multiprocessing
import secrets
import statistics
import tempfile
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Any

import httpx2
import uvicorn
import uvloop
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp.server.lowlevel import Server
from mcp.server.mcpserver import MCPServer

from tests.support import spans
from tests.support.documents import PASSWORD, key_of, tenant_file
from tests.support.live import LiveMehet, Person, free_port, is_listening, until

ROUNDS, PER_ROUND, PER_RUN = 21, 50, 10
PAUSES, PAUSE_SECONDS = 11, 6  # Longer than a look at the server's tools, or an idle connection, is good for.
LIMITS = {"steps_per_run": 25, "steps_per_hour": 1_000_000, "cost_per_run": "1", "cost_per_day": "20"}
AUTH = {"Authorization": f"Bearer {key_of('bench')}"}


def serve_trivial_tool(port: int) -> None:
    server = MCPServer("trivial", log_level="CRITICAL")

    @server.tool()
    def get_order(order_id: str) -> dict[str, str]:
        return {"order_id": order_id, "refundable": "129.90"}

    uvicorn.run(server.streamable_http_app(stateless_http=True, json_response=True), port=port, log_level="critical")


def serve_bare_proxy(port: int, upstream: str) -> None:
    """The floor: the SDK's server and client, with no key, limit, schema or span between them."""

    async def serve() -> None:
        async with (
            httpx2.AsyncClient(trust_env=False) as http,
            Client(streamable_http_client(upstream, http_client=http), validate_tool_results=False) as client,
        ):
            server: Server[Any] = Server(
                "proxy",
                on_list_tools=lambda context, params: client.list_tools(),
                on_call_tool=lambda context, params: client.call_tool(params.name, params.arguments),
                get_tool_input_schema=lambda name: None,
            )
            server.middleware.clear()
            application = server.streamable_http_app(stateless_http=True, json_response=True)
            await uvicorn.Server(uvicorn.Config(application, port=port, log_level="critical")).serve()

    uvloop.run(serve())


def started(serve: Callable[..., None], *arguments: str) -> str:
    port = free_port()
    multiprocessing.Process(target=serve, args=[port, *arguments], daemon=True).start()
    until(lambda: is_listening(port), 60)
    return f"http://127.0.0.1:{port}/mcp"


async def milliseconds(client: Client, tool: str) -> float:
    started = time.perf_counter()
    for _ in range(PER_ROUND // PER_RUN):
        meta: Any = {"traceparent": f"00-{secrets.token_hex(16)}-{secrets.token_hex(8)}-01"}
        for _ in range(PER_RUN):
            result = await client.call_tool(tool, {"order_id": "A-1"}, meta=meta)
            assert not result.is_error, result
    return (time.perf_counter() - started) * 1000 / PER_ROUND


@asynccontextmanager
async def connected(tools: list[tuple[str, str]], mode: str) -> AsyncIterator[list[tuple[str, Client]]]:
    async with AsyncExitStack() as stack:
        http = await stack.enter_async_context(httpx2.AsyncClient(headers=AUTH, trust_env=False))
        yield [
            (tool, await stack.enter_async_context(Client(streamable_http_client(url, http_client=http), mode=mode)))
            for tool, url in tools
        ]


async def compare(tools: list[tuple[str, str]], mode: str = "auto") -> list[float]:
    async with connected(tools, mode) as clients:
        _warm_up, *rounds = [[await milliseconds(c, tool) for tool, c in clients] for _ in range(ROUNDS + 1)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


async def compare_after_pauses(tools: list[tuple[str, str]]) -> list[float]:
    async def one_call(tool: str, client: Client) -> float:
        await asyncio.sleep(PAUSE_SECONDS / len(tools))
        started = time.perf_counter()
        assert not (await client.call_tool(tool, {"order_id": "A-1"})).is_error
        return (time.perf_counter() - started) * 1000

    async with connected(tools, "auto") as clients:
        _warm_up, *rounds = [[await one_call(*each) for each in clients] for _ in range(PAUSES + 1)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def report(what: str, direct: float, other: float) -> None:
    print(f"{what} {other:.2f} ms, directly {direct:.2f} ms: {other / direct:.2f} times.")


def seconds_to_open_a_large_run(url: str) -> float:
    trace = secrets.token_hex(16)
    batch = spans.batch(*(spans.chat(trace) for _ in range(5000)))
    httpx2.post(f"{url}/v1/traces", json=batch, headers=AUTH, trust_env=False, timeout=120).raise_for_status()
    lead = Person(url, "lead@example.com", PASSWORD)
    pages = [lead.http.get(f"/t/bench/runs/{trace}/").raise_for_status() for _ in range(5)]
    return float(statistics.median(page.elapsed.total_seconds() for page in pages))


def main() -> None:
    trivial = started(serve_trivial_tool)
    proxy = started(serve_bare_proxy, trivial)
    shop = {"name": "shop", "type": "mcp", "url": trivial, "read_tools": ["get_order"]}
    bot = {"name": "bot", "key": key_of("bench"), "reads": ["shop"], "limits": LIMITS}
    with tempfile.TemporaryDirectory() as folder, LiveMehet(Path(folder)) as mehet:
        mehet.apply(tenant_file("bench", "", connections=[shop], kinds=[], agents=[bot]))
        tools = [("get_order", trivial), ("shop__get_order", f"{mehet.url}/mcp")]
        direct, bare, guarded = asyncio.run(compare([tools[0], ("get_order", proxy), tools[1]]))
        report("A bare proxy", direct, bare)
        report("The gateway", direct, guarded)
        report("From an older client", *asyncio.run(compare(tools, "legacy")))
        report("After a pause", *asyncio.run(compare_after_pauses(tools)))
        print(f"The page of a run with 5,000 spans: {seconds_to_open_a_large_run(mehet.url):.2f} s.")


if __name__ == "__main__":
    main()
