"""A read through the gateway against the same call made directly, and the page of a large run.

python -m benchmarks.gateway

Exits non-zero if a read takes over 2.5 times as long: in a row, from a client of either revision, or after a pause.
"""

import asyncio
import multiprocessing
import secrets
import statistics
import sys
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

ROUNDS, PER_ROUND, PER_RUN, MOST = 21, 50, 10, 2.5
PAUSES, PAUSE_SECONDS = 11, 6  # Longer than a look at the server's tools, or an idle connection, is good for.
IDLE_SECONDS = 35  # Longer than the gateway goes on looking at them after a read.
SHOPS = ["shop", *(f"shop-{n}" for n in range(4))]  # All lead to one server, and fall idle side by side.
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


async def compare_single_calls(tools: list[tuple[str, str]], shops: list[str], rest: float = 0) -> list[float]:
    """One call to each shop, with pauses. Before the `rest`, each is called so often that only time can slow it."""

    async def one_call(client: Client, tool: str, pause: float = PAUSE_SECONDS / 2) -> float:
        await asyncio.sleep(pause * (1 + secrets.randbelow(100) / 300))  # Out of step with the gateway's own looks.
        started = time.perf_counter()
        assert not (await client.call_tool(tool, {"order_id": "A-1"})).is_error
        return (time.perf_counter() - started) * 1000

    async with connected(tools, "auto") as [(tool, direct), (_, gateway)]:
        pairs = [[(direct, tool), (gateway, f"{shop}__{tool}")] for shop in shops]
        for pair in pairs * 3:
            for call in pair:
                await one_call(*call, pause=0)
        await asyncio.sleep(rest)
        rounds = [[await one_call(*call) for call in pair] for pair in pairs]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def ratio_of(what: str, direct: float, other: float) -> float:
    print(f"{what} {other:.2f} ms, directly {direct:.2f} ms: {other / direct:.2f} times.")
    return other / direct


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
    shops = [{"name": name, "type": "mcp", "url": trivial, "read_tools": ["get_order"]} for name in SHOPS]
    bot = {"name": "bot", "key": key_of("bench"), "reads": SHOPS, "limits": LIMITS}
    with tempfile.TemporaryDirectory() as folder, LiveMehet(Path(folder)) as mehet:
        mehet.apply(tenant_file("bench", "", connections=shops, kinds=[], agents=[bot]))
        tools = [("get_order", trivial), ("shop__get_order", f"{mehet.url}/mcp")]
        direct, bare, guarded = asyncio.run(compare([tools[0], ("get_order", proxy), tools[1]]))
        ratio_of("A bare proxy", direct, bare)
        present = ratio_of("The gateway", direct, guarded)
        older = ratio_of("From an older client", *asyncio.run(compare(tools, "legacy")))
        paused = ratio_of("After a pause", *asyncio.run(compare_single_calls(tools, ["shop"] * PAUSES)))
        ratio_of("With a look at the tools", *asyncio.run(compare_single_calls(tools, SHOPS, IDLE_SECONDS)))
        print(f"The page of a run with 5,000 spans: {seconds_to_open_a_large_run(mehet.url):.2f} s.")
    sys.exit(max(present, older, paused) > MOST)


if __name__ == "__main__":
    main()
