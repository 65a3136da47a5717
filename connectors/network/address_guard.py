"""Keeps connections away from addresses that are not public, unless the operator allows them."""

import asyncio
import socket
from collections.abc import Iterable
from functools import cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address
from typing import Any

import httpcore2
import httpx2
from django.conf import settings

from formats.messages import Message

ANY = "*"  # A part of an address that an argument fills.
MANY = "**"  # One that an argument fills with any number of parts.
NAT64 = IPv6Network("64:ff9b::/96")


class AddressRefused(OSError):
    def __init__(self, address: str) -> None:
        super().__init__(
            Message(
                "{address} is not a public address. To reach it, add its network to MEHET_ALLOWED_NETWORKS.",
                address=address,
            )
        )


def is_allowed(address: IPv4Address | IPv6Address, networks: Iterable[IPv4Network | IPv6Network]) -> bool:
    if isinstance(address, IPv6Address):
        # An IPv6 address that wraps an IPv4 one leads to that one.
        translated = IPv4Address(int(address) & 0xFFFFFFFF) if address in NAT64 else None
        address = address.ipv4_mapped or address.sixtofour or translated or address
    special = address.is_multicast or address.is_reserved or getattr(address, "is_site_local", False)
    return (address.is_global and not special) or any(address in network for network in networks)


def normalised_address(url: str) -> list[str]:
    """Spellings of one address give the same parts. Where two might lead to the same place, they count as the same."""
    parts = httpx2.URL(url)
    host = parts.host.rstrip(".")
    if host in ("localhost", "::1", "0.0.0.0") or host.startswith("127."):  # noqa: S104
        host = "loopback"
    return [f"{host}:{parts.port or ''}", *filter(None, parts.path.lower().split("/"))]


def may_coincide(one: tuple[str, ...], other: tuple[str, ...]) -> bool:
    """Each begins with its method. "POST query" and "POST mutation" differ from each other, but not from "POST"."""
    shorter, longer = sorted((one[0].split(), other[0].split()), key=len)

    @cache
    def match(i: int, j: int) -> bool:
        if i == len(one) or j == len(other):
            return i == len(one) and j == len(other)
        if one[i] != other[j] and not {ANY, MANY} & {one[i], other[j]}:
            return False
        return match(i + 1, j + 1) or (one[i] == MANY and match(i, j + 1)) or (other[j] == MANY and match(i + 1, j))

    return longer[: len(shorter)] == shorter and match(1, 1)


async def allowed_addresses(host: str, port: int) -> list[str]:
    """Connect to one of these, and not to the name, which may lead elsewhere a moment later."""
    try:
        found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError) as error:
        raise httpcore2.ConnectError(f"the name {host} was not found") from error
    addresses = list(dict.fromkeys(str(entry[4][0]) for entry in found))
    if not (allowed := [each for each in addresses if is_allowed(ip_address(each), settings.ALLOWED_NETWORKS)]):
        raise AddressRefused(addresses[0])
    return allowed


class GuardedBackend(httpcore2.AnyIOBackend):
    async def connect_tcp(  # type: ignore[override]
        self, host: str, port: int, timeout: float | None = None, **options: Any
    ) -> httpcore2.AsyncNetworkStream:
        allowed = await allowed_addresses(host, port)
        for address in allowed[:-1]:
            try:
                return await super().connect_tcp(address, port, timeout and timeout / len(allowed), **options)
            except (httpcore2.ConnectError, httpcore2.ConnectTimeout):
                continue
        return await super().connect_tcp(allowed[-1], port, timeout, **options)
