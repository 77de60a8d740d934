"""Who may reach the page and its API: the token, TLS, and the allowed host names."""

import hmac
import ipaddress
import os
import re
import ssl
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from intima_adapters.wire.network import is_loopback
from intima_engine import InputError

TOKEN_FILE, CERTIFICATE_FILE, PRIVATE_KEY_FILE = "token", "tls.crt", "tls.key"
MIN_TOKEN_CHARACTERS = 16
_AUTHORITY = re.compile(r"(?P<host>[\w.*-]*|\[[\da-fA-F:.]+\])(?::(?P<port>\d{1,5}))?", re.ASCII)


@dataclass(frozen=True)
class Access:
    host: str
    port: int
    token: str | None = field(default=None, repr=False)
    tls: ssl.SSLContext | None = None
    host_names: frozenset[str] = frozenset()

    @classmethod
    def checked(
        cls,
        http: str,
        *,
        keys: Path | None = None,
        token_file: Path | None = None,
        tls_cert: Path | None = None,
        tls_key: Path | None = None,
        allow_host: Iterable[str] = (),
        trusted_network: bool = False,
    ) -> Self:
        """Refuses an address beyond loopback without a token. `keys` supplies files not named."""
        host, port = _address(http)
        token = _token(token_file, keys)
        if not (is_loopback(host) or token or trusted_network):
            raise InputError(
                f"{http} is beyond loopback, and the page shows patient data: "
                "give --keys (made by `intima keys`) or --token-file, or --trusted-network"
            )
        if not (tls_cert or tls_key) and (tls_key := _kept_in(keys, PRIVATE_KEY_FILE)):
            tls_cert = tls_key.with_name(CERTIFICATE_FILE)
        names = frozenset(_host_name(name) or name for name in (host, "localhost", *allow_host))
        return cls(host, port, token, _tls(tls_cert, tls_key), names)

    def allows_host(self, header: str) -> bool:
        """An attacker's DNS name can point here, but an IP literal cannot be rebound."""
        name = _host_name(header)
        try:
            return bool(ipaddress.ip_address(name))
        except ValueError:
            return name in self.host_names

    def accepts(self, token: str) -> bool:
        return same_secret(token.strip(), self.token or "")


def same_secret(given: str, secret: str) -> bool:
    return given.isascii() and hmac.compare_digest(given, secret)


def _host_name(authority: str) -> str:
    match = _AUTHORITY.fullmatch(authority)
    return match["host"].strip("[]").lower().removesuffix(".") if match else ""


def _address(http: str) -> tuple[str, int]:
    text = re.sub(r"(?i)^https?://|/$", "", http.strip())
    match = _AUTHORITY.fullmatch(f":{text}" if text.isdigit() else text)
    if not match or not match["port"] or int(match["port"]) > 65535:
        raise InputError(f"the HTTP address {http!r} must look like 127.0.0.1:8080")
    host = match["host"].strip("[]")
    return {"": "127.0.0.1", "*": "0.0.0.0"}.get(host, host), int(match["port"])


def _kept_in(keys: Path | None, name: str) -> Path | None:
    if keys and not keys.is_dir():
        raise InputError(f"{keys} is not a folder; `intima keys` makes one")
    return keys / name if keys and (keys / name).exists() else None


def _token(token_file: Path | None, keys: Path | None) -> str | None:
    origin, token = "INTIMA_TOKEN", os.environ.get("INTIMA_TOKEN") or None
    if path := token_file or (None if token else _kept_in(keys, TOKEN_FILE)):
        origin, token = str(path), path.read_text(encoding="utf-8-sig", errors="replace")
    if token is None:
        return None
    if not re.fullmatch(rf"[!-~]{{{MIN_TOKEN_CHARACTERS},}}", token.strip()):
        raise InputError(
            f"the token in {origin} must be {MIN_TOKEN_CHARACTERS} or more ASCII characters "
            "without spaces; `intima keys` makes one"
        )
    return token.strip()


def _tls(certificate: Path | None, private_key: Path | None) -> ssl.SSLContext | None:
    if not (certificate or private_key):
        return None
    if not (certificate and private_key):
        raise InputError("TLS needs both --tls-cert and --tls-key")
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(certificate, private_key, password="")
    except OSError as error:
        raise InputError(
            f"cannot use {certificate} with {private_key} ({error.strerror}); "
            "TLS needs a PEM certificate and its unencrypted key"
        ) from None
    return context
