"""Making the keys, token and certificate of one installation: a folder for each party."""

import datetime
import ipaddress
import os
import re
import secrets
from collections.abc import Sequence
from pathlib import Path

import zmq
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from intima_adapters.failures import writing
from intima_adapters.wire.keys import OWN_KEY, SERVER_KEY, certificate_text
from intima_engine import InputError
from intima_streamer.service.web.access import CERTIFICATE_FILE, PRIVATE_KEY_FILE, TOKEN_FILE

CERTIFICATE_DAYS = 825
"""The longest that Apple's systems accept."""
LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "::1")


def write_credentials(folder: Path, hosts: Sequence[str] = ()) -> list[Path]:
    """Write each party's folder, for the owner alone. Never replaces one that exists."""
    parties = _files_by_party(hosts)
    if existing := [folder / party for party in parties if (folder / party).exists()]:
        raise InputError(f"{existing[0]} exists, and its keys may be in use; name a new folder")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for party, files in parties.items():
        (folder / party).mkdir(mode=0o700)
        for name, text in files.items():
            path = folder / party / name
            with writing(str(path)), open(path, "x", encoding="ascii", opener=_private) as file:
                file.write(text)
    return [folder / party for party in parties]


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _files_by_party(hosts: Sequence[str]) -> dict[str, dict[str, str]]:
    service, source, subscriber = (zmq.curve_keypair() for _ in range(3))
    certificate, private_key = _self_signed([*hosts, *LOOPBACK_HOSTS])
    for_http = {TOKEN_FILE: secrets.token_hex(16), CERTIFICATE_FILE: certificate}
    return {
        "service": {
            OWN_KEY: certificate_text(*service),
            SERVER_KEY: certificate_text(source[0]),
            "allow-subscriber.key": certificate_text(subscriber[0]),
            PRIVATE_KEY_FILE: private_key,
            **for_http,
        },
        "source": {
            OWN_KEY: certificate_text(*source),
            "allow-service.key": certificate_text(service[0]),
        },
        "subscriber": {
            OWN_KEY: certificate_text(*subscriber),
            SERVER_KEY: certificate_text(service[0]),
            **for_http,
        },
    }


def _self_signed(hosts: Sequence[str]) -> tuple[str, str]:
    """A TLS certificate and its private key, in PEM."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, f"Intima {secrets.token_hex(4)}")])
    yesterday = datetime.datetime.now(datetime.UTC) - datetime.timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
        .not_valid_before(yesterday)
        .not_valid_after(yesterday + datetime.timedelta(days=CERTIFICATE_DAYS - 1))
        .add_extension(x509.SubjectAlternativeName(map(_subject, dict.fromkeys(hosts))), False)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), True)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    return certificate.public_bytes(pem).decode(), private.decode()


def _subject(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        if not re.fullmatch(r"(\*\.)?[A-Za-z0-9.-]{1,253}", host):
            raise InputError(f"{host!r} is not a host name or an IP address") from None
        return x509.DNSName(host.lower())
