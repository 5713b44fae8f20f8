"""Which addresses a crawl may connect to."""

from collections.abc import Collection
from enum import Enum
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network


class Reach(Enum):
    PUBLIC = "public"
    LOOPBACK = "loopback"
    PRIVATE = "private"
    NEVER = "link-local or reserved"


_PRIVATE = [
    ip_network(network)
    for network in ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "198.18.0.0/15", "fc00::/7")
]
_CARRYING_IPV4 = [ip_network("::ffff:0:0/96"), ip_network("64:ff9b::/96")]
# Clouds that serve a machine's credentials from outside the link-local range.
_METADATA = {ip_address("100.100.100.200"), ip_address("168.63.129.16"), ip_address("fd00:ec2::254")}


def reach_of(address: str) -> Reach:
    ip = ip_address(address)
    if isinstance(ip, IPv6Address):
        carried = any(ip in network for network in _CARRYING_IPV4)
        ip = IPv4Address(int(ip) & 0xFFFF_FFFF) if carried else ip.sixtofour or ip
    if ip.is_loopback:
        return Reach.LOOPBACK
    if ip in _METADATA or ip.is_multicast or ip.is_reserved or getattr(ip, "is_site_local", False):
        return Reach.NEVER
    if any(ip in network for network in _PRIVATE):
        return Reach.PRIVATE
    return Reach.PUBLIC if ip.is_global else Reach.NEVER


def permitted(reach: Reach, seed_reaches: Collection[Reach], within_seed_domains: bool) -> bool:
    """Say whether a host at such an address may be fetched, given the kinds of address that the seeds are on."""
    if reach in (Reach.PUBLIC, Reach.NEVER):
        return reach is Reach.PUBLIC
    return reach in seed_reaches and (reach is Reach.LOOPBACK or within_seed_domains)
