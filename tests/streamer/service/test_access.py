"""The token, TLS, CURVE, Host and Origin. Nothing here touches any address but loopback."""

import socket
import ssl
import stat
import subprocess

import pytest
import zmq
import zmq.auth

from intima_adapters.wire import FramePublisher
from intima_engine import InputError
from intima_streamer.credentials import write_credentials
from intima_streamer.service.config import Config
from intima_streamer.service.running import run_service
from intima_streamer.service.web.access import Access
from tests.streamer.harness import (
    INTIMA,
    PATIENCE_S,
    UPGRADE,
    RunningService,
    Subscriber,
    fetch,
    free_endpoint,
    wait_for,
)
from tests.streamer.service.frames import blank


@pytest.mark.parametrize(
    "change",
    [
        {"http": "0.0.0.0:8080"},
        {"http": "[::]:8080"},
        {"http": "localhost.example:8080"},
        {"publish": "tcp://*:5556"},
        {"source": ("tcp://192.0.2.1:5555",)},
    ],
)
def test_beyond_loopback_is_refused_before_any_socket_is_opened(monkeypatch, change):
    opened = []
    for kind in (socket.socket, zmq.Socket):
        for method in ("bind", "connect"):
            monkeypatch.setattr(kind, method, lambda _, address: opened.append(address))
    with pytest.raises(InputError, match=r"beyond loopback.*--keys.*--trusted-network"):
        run_service(Config(**change))
    assert not opened


def test_a_token_or_a_trusted_network_permits_it(monkeypatch):
    assert Access.checked("0.0.0.0:80", trusted_network=True).token is None
    monkeypatch.setenv("INTIMA_TOKEN", "a" * 16)
    assert "a" * 16 not in repr(access := Access.checked("*:80"))
    assert access.accepts("a" * 16)
    monkeypatch.setenv("INTIMA_TOKEN", "short")
    with pytest.raises(InputError, match="16 or more"):
        Access.checked("0.0.0.0:80")


def test_a_keys_folder_without_a_token_does_not_open_the_page(tmp_path):
    with pytest.raises(InputError, match="beyond loopback"):
        Access.checked("0.0.0.0:80", keys=tmp_path)


@pytest.mark.parametrize("text", ["8080", ":8080", "127.0.0.1:8080", "HTTP://127.0.0.1:8080/"])
def test_an_address_without_a_host_is_loopback(text):
    assert Access.checked(text) == Access.checked("127.0.0.1:8080")


@pytest.mark.parametrize(
    ("host", "allowed"),
    [
        ("LOCALHOST:80", True),
        ("[::1]:80", True),
        ("lab.example.", True),
        ("other.example", False),
        ("127.0.0.1.example", False),
        ("localhost@other.example", False),
        ("", False),
    ],
)
def test_host_names_are_allow_listed(host, allowed):
    assert Access.checked(":0", allow_host=["Lab.Example:8080"]).allows_host(host) is allowed


def test_host_and_origin_are_checked_on_loopback_too(service):
    rebound = {"Host": f"other.example:{service.port}"}
    assert [service.get(path, rebound)[0] for path in ("/", "/metrics", "/healthz")] == [
        403,
        403,
        200,
    ]
    for origin in ("http://other.example", "null", "http://127.0.0.1:1"):
        assert service.get("/ws", UPGRADE | {"Origin": origin})[0] == 403
        assert service.get("/api/streams/a/new-exam", {"Origin": origin}, b"{}")[0] == 403
    status, _, headers = service.get("/", {"Origin": service.url})
    assert status == 200
    assert "frame-ancestors 'none'" in headers["Content-Security-Policy"]


@pytest.mark.parametrize(
    "path", ["/page/../__init__.py", "/page/..%2f__init__.py", "/api/exams/../"]
)
def test_the_page_reaches_no_other_file(service, path):
    assert service.get(path)[0] in (400, 403, 404)


def test_keys_are_private_and_never_replaced(tmp_path):
    subprocess.run([*INTIMA, "keys", tmp_path / "keys", "--host", "lab.example"], check=True)
    paths = [tmp_path / "keys", *(tmp_path / "keys").rglob("*")]
    assert len(paths) > 12
    assert {stat.S_IMODE(path.stat().st_mode) for path in paths} == {0o600, 0o700}
    with pytest.raises(InputError, match="exists"):
        write_credentials(tmp_path / "keys")


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    folder = tmp_path_factory.mktemp("secured")
    own, source, subscriber = write_credentials(folder)
    with FramePublisher(free_endpoint(), source) as keyed, FramePublisher(free_endpoint()) as plain:
        service = RunningService(folder, "--keys", own, sources=[keyed.endpoint, plain.endpoint])
        service.url = service.url.replace("http", "https")
        service.tls = ssl.create_default_context(cafile=subscriber / "tls.crt")
        service.tls.verify_flags |= ssl.VERIFY_X509_STRICT
        service.token = (subscriber / "token").read_text()
        service.headers = {"Authorization": f"Bearer {service.token}"}
        with service:
            service.source, service.plain_source = keyed, plain
            yield service
    secret_key = zmq.auth.load_certificate(own / "own.key_secret")[1].decode()
    assert not any(text in service.log() for text in (service.token, secret_key, "Traceback"))


def test_everything_but_the_probes_needs_the_token(secured):
    for path in ("/", "/metrics", "/ws", "/api/exams", "/absent"):
        assert secured.get(path, {})[0] == 401
        assert secured.get(path, {"Authorization": "Bearer wrong\xe9"})[0] == 401
    assert [secured.get(path, {})[0] for path in ("/healthz", "/readyz")] == [200, 200]
    assert secured.get("/metrics")[0] == 200
    assert fetch(secured.url.replace("https", "http"))[0] == 0


def test_signing_in_gives_a_cookie_that_is_not_the_token(secured):
    assert 'name="token"' in secured.get("/", {})[1]
    assert secured.get("/sign-in", {}, b"token=wrong")[0] == 401
    status, _, headers = secured.get("/sign-in", {}, f"token={secured.token}+".encode())
    cookie = headers["Set-Cookie"]
    assert status == 303
    assert all(flag in cookie for flag in ("HttpOnly", "Secure", "SameSite=Strict"))
    assert secured.token not in cookie
    assert secured.get("/", {"Cookie": cookie.partition(";")[0]})[0] == 200


def test_a_broken_request_does_not_put_the_token_in_the_log(secured):
    connection = socket.create_connection(("127.0.0.1", secured.port))
    with secured.tls.wrap_socket(connection, server_hostname="localhost") as client:
        client.sendall(
            f"GET / HTTP/1.1\r\nAuthorization: Bearer {secured.token}\0\r\n\r\n".encode()
        )
        assert b" 400 " in client.recv(1000)
    assert secured.token not in secured.log()


def test_curve_joins_only_those_with_listed_keys(secured):
    keys = secured.folder / "subscriber"
    server = zmq.auth.load_certificate(keys / "server.key")[0]

    def client(public, secret):
        return Subscriber(
            secured.endpoint, curve_serverkey=server, curve_publickey=public, curve_secretkey=secret
        )

    with (
        client(*zmq.curve_keypair()) as unlisted,
        client(*zmq.auth.load_certificate(keys / "own.key_secret")) as listed,
    ):
        assert secured.source.wait_for_subscriber("a", PATIENCE_S)
        secured.source.send_status("a", "live")
        listed.status("a")
        secured.source.send_frame("a", blank(0))
        assert listed.result("a")["seq"] == 0
        assert not unlisted.socket.poll(0)
        assert not secured.subscriber.socket.poll(0)
    wait_for(lambda: f"{secured.plain_source.endpoint}: The handshake failed" in secured.log())
    assert not secured.plain_source.has_subscriber("a")
