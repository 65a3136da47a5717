"""The guard as a pure function. Nothing here opens a socket."""

from ipaddress import ip_address, ip_network

import pytest

from connectors.network.address_guard import is_allowed

NOT_PUBLIC = [
    *("127.0.0.1", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.1.1", "100.64.0.1", "198.18.0.1"),
    *("224.0.0.1", "240.0.0.1", "255.255.255.255", "::", "::1", "fe80::1", "fd00::1", "fec0::1", "ff0e::1"),
    *("::ffff:127.0.0.1", "::127.0.0.1", "64:ff9b::10.0.0.1", "64:ff9b:1::1", "2002:a00:1::", "2001::1"),
]


@pytest.mark.parametrize("address", NOT_PUBLIC)
def test_an_address_that_is_not_public_is_refused(address):
    assert not is_allowed(ip_address(address), [])


@pytest.mark.parametrize("address", ["93.184.216.34", "172.32.0.1", "2a00:1::1", "64:ff9b::93.184.216.34"])
def test_a_public_address_is_allowed(address):
    assert is_allowed(ip_address(address), [])


@pytest.mark.parametrize(
    ("address", "allowed"),
    [("10.1.2.3", True), ("::ffff:10.1.2.3", True), ("fd00::1", True), ("10.2.0.1", False), ("127.0.0.1", False)],
)
def test_an_allowed_network_opens_itself_and_nothing_else(address, allowed):
    assert is_allowed(ip_address(address), [ip_network("10.1.0.0/16"), ip_network("fd00::/8")]) is allowed
