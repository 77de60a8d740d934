"""Opening ZeroMQ sockets by the one rule: beyond loopback, CURVE or a trusted network."""

import ipaddress
import re
from pathlib import Path
from typing import Self

import zmq
from zmq.auth.thread import ThreadAuthenticator

from intima_adapters.wire import keys as key_files
from intima_engine import InputError

Socket = zmq.Socket[bytes]

MAX_SUBSCRIPTION_BYTES = 4096
# ZMTP heartbeats can abort the process when a queue is full (zeromq/libzmq#3937), so a peer that
# lost power is found by TCP's own keepalive, in about 8 s.
_KEEPALIVE = {
    zmq.TCP_KEEPALIVE: 1,
    zmq.TCP_KEEPALIVE_IDLE: 5,
    zmq.TCP_KEEPALIVE_INTVL: 1,
    zmq.TCP_KEEPALIVE_CNT: 3,
}
_ENDPOINT = re.compile(r"tcp://(?P<host>[\w.*-]+|\[[\w:.%]+\]):(?P<port>\d{1,5}|\*)|ipc://.+")


def is_loopback(host: str) -> bool:
    """Decided from the text alone: what a name resolves to can change."""
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def endpoint_host(endpoint: str) -> str:
    match = _ENDPOINT.fullmatch(endpoint)
    if not match or int((match["port"] or "*").replace("*", "0")) > 65535:
        raise InputError(
            f"the endpoint {endpoint!r} must look like tcp://127.0.0.1:5555 or ipc:///path"
        )
    return match["host"] or "localhost"


def require_protected(endpoint: str, keys: Path | None, trusted_network: bool) -> None:
    if not (is_loopback(endpoint_host(endpoint)) or keys or trusted_network):
        raise InputError(
            f"{endpoint} is beyond loopback, and frames are patient data: "
            "give --keys (made by `intima keys`), or --trusted-network"
        )


class Network:
    """Owns a ZeroMQ context and its sockets. With `keys`, every one of them uses CURVE."""

    def __init__(self, keys: Path | None = None, trusted_network: bool = False) -> None:
        self._keys = keys
        self._trusted_network = trusted_network
        self._context: zmq.Context[Socket] = zmq.Context()
        self._context.set(zmq.MAX_SOCKETS, 8192)
        self._authenticator: ThreadAuthenticator | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close every socket, after at most its linger."""
        if self._authenticator:
            self._authenticator.stop()
            self._authenticator = None
        self._context.destroy()

    def bind(self, kind: int, endpoint: str, *, queue_messages: int, linger_ms: int) -> Socket:
        """A PUB or XPUB socket. It drops what a subscriber's full queue cannot take."""
        socket = self._socket(kind, endpoint)
        socket.sndhwm = queue_messages
        socket.maxmsgsize = MAX_SUBSCRIPTION_BYTES
        socket.linger = linger_ms
        if self._keys:
            self._admit_only(key_files.AllowList(self._keys))
            socket.curve_server = True
        try:
            socket.bind(re.sub(r"(?i)^tcp://localhost:", "tcp://127.0.0.1:", endpoint))
        except zmq.ZMQError as error:
            cause = zmq.strerror(error.errno or 0)
            raise InputError(f"cannot listen on {endpoint}: {cause}; choose another") from None
        return socket

    def subscriber(self, endpoint: str, *, queue_messages: int, max_part_bytes: int) -> Socket:
        """A SUB socket for all topics, set up for `endpoint` but not yet connected to it."""
        socket = self._socket(zmq.SUB, endpoint)
        socket.rcvhwm = queue_messages
        socket.maxmsgsize = max_part_bytes
        if self._keys:
            socket.curve_serverkey = key_files.server_key(self._keys, endpoint_host(endpoint))
        socket.subscribe(b"")
        return socket

    def _socket(self, kind: int, endpoint: str) -> Socket:
        require_protected(endpoint, self._keys, self._trusted_network)
        own_keys = key_files.own_keys(self._keys) if self._keys else None
        socket = self._context.socket(kind)
        socket.linger = 0
        socket.ipv6 = "[" in endpoint
        for option, value in _KEEPALIVE.items():
            socket.set(option, value)
        if own_keys:
            socket.curve_publickey, socket.curve_secretkey = own_keys
        return socket

    def _admit_only(self, allowed: key_files.AllowList) -> None:
        # Without an authenticator, CURVE admits anyone who knows the public key.
        if not self._authenticator:
            self._authenticator = ThreadAuthenticator(self._context)
            self._authenticator.configure_curve_callback("*", allowed)
            self._authenticator.start()
