"""Finds out whether a Redis on the network serves clients that do not authenticate."""

import ipaddress
import socket
from typing import Any

import redis
from redis import ConnectionPool, Redis
from redis.exceptions import NoPermissionError

_CREDENTIALS = ("username", "password", "ssl_certfile", "ssl_keyfile", "ssl_password")


def is_open_to_the_network(url: str, key: str) -> bool:
    """Return whether the server is off loopback and lets a client with no password or certificate use `key`.

    It changes nothing, provided that `key` does not exist.
    """
    options: dict[str, Any] = dict(redis.connection.parse_url(url))  # type: ignore[no-untyped-call]
    if "path" in options or _is_loopback(options.get("host", "localhost")):
        return False
    anonymous = {name: value for name, value in options.items() if name not in _CREDENTIALS}
    pool = ConnectionPool(**{"socket_connect_timeout": 3, "socket_timeout": 10, **anonymous})
    client = Redis(connection_pool=pool)
    try:
        try:
            client.get(key)
        except NoPermissionError:  # the default ACL user is on, and may yet write
            client.set(key, "", xx=True)
    except (redis.AuthenticationError, NoPermissionError):
        return False
    except redis.ConnectionError:
        if "ssl_certfile" in options:  # TLS turns a client with no certificate away by hanging up
            return False
        raise
    finally:
        pool.disconnect()
    return True


def _is_loopback(host: str) -> bool:
    """Return whether every address that the name resolves to is one of this machine's loopback."""
    try:
        found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except OSError:
        return False
    addresses = (ipaddress.ip_address(each[4][0]) for each in found)
    return all((getattr(address, "ipv4_mapped", None) or address).is_loopback for address in addresses)
