"""One party's folder of CURVE keys, in ZeroMQ's certificate format.

The folder is flat, so that it can be a Kubernetes secret or a systemd credential.
"""

from pathlib import Path

import zmq.auth
from zmq.utils import z85

from intima_engine import InputError

OWN_KEY = "own.key_secret"
SERVER_KEY = "server.key"
KEY_CHARACTERS = 40
_REMEDY = "`intima keys` makes a folder for each party"


def certificate_text(public: bytes, secret: bytes | None = None) -> str:
    """What `zmq.auth.load_certificate` reads. pyzmq's own writer cannot make a private file."""
    text = f'metadata\ncurve\n    public-key = "{public.decode()}"\n'
    return text + f'    secret-key = "{secret.decode()}"\n' if secret else text


def own_keys(folder: Path) -> tuple[bytes, bytes]:
    """This party's public and secret key."""
    public, secret = _load(folder / OWN_KEY)
    if secret is None:
        raise InputError(f"{folder / OWN_KEY} holds no secret key; {_REMEDY}")
    return public, secret


def server_key(folder: Path, host: str) -> bytes:
    """The public key expected of `host`: `server-HOST.key` if there is one, else `server.key`."""
    particular = folder / f"server-{host}.key"
    return _load(particular if particular.exists() else folder / SERVER_KEY)[0]


class AllowList:
    """The public keys in a folder's `allow-*.key`, as pyzmq's authenticator asks for them."""

    def __init__(self, folder: Path) -> None:
        self._keys = {_load(path)[0] for path in folder.glob("allow-*.key")}
        if not self._keys:
            raise InputError(f"{folder} has no allow-*.key, so nobody could connect; {_REMEDY}")

    def callback(self, domain: str, key: bytes) -> bool:
        return key in self._keys


def _load(path: Path) -> tuple[bytes, bytes | None]:
    if not path.is_file():
        raise InputError(f"{path} is missing; {_REMEDY}")
    try:
        public, secret = zmq.auth.load_certificate(path)
    except (ValueError, IndexError):
        public, secret = b"", None
    if not all(_is_key(key) for key in (public, secret) if key is not None):
        raise InputError(f"{path} is not a ZeroMQ certificate; {_REMEDY}")
    return public, secret


def _is_key(text: bytes) -> bool:
    return len(text) == KEY_CHARACTERS and set(text) <= set(z85.Z85CHARS)
