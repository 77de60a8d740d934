"""The Compose file's commands, variables and Prometheus, run as plain processes on loopback."""

import contextlib
import json
import os
import re
import shutil
import ssl
import subprocess
import sys
import urllib.parse
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from tests import needs
from tests.deploy.files import DEPLOY, load
from tests.streamer.harness import COMPILE_PATIENCE_S, INTIMA, fetch, free_port, wait_for

PANELS = load("grafana/dashboard.json")["panels"]
RULES = load("prometheus/alerts.yml")["groups"][0]["rules"]


@contextlib.contextmanager
def started(command, variables):
    with subprocess.Popen(command, env=os.environ | variables) as process:
        try:
            yield process
        finally:
            process.terminate()


def make_keys(service):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    subprocess.run([*service["entrypoint"], *service["command"]], env={"PATH": path}, check=True)


def prometheus_command(folder, relocations):
    config = load("prometheus/compose.yml", relocations)
    config["global"] = {"scrape_interval": "250ms", "evaluation_interval": "250ms"}
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    shutil.copy(DEPLOY / "prometheus/alerts.yml", folder)
    return [
        needs.program("prometheus"),
        f"--config.file={folder}/prometheus.yml",
        f"--storage.tsdb.path={folder}/metrics",
        "--scrape.discovery-reload-interval=100ms",
        "--log.level=warn",
    ]


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compose")
    frames, results, http, prometheus = (f"127.0.0.1:{free_port()}" for _ in range(4))
    relocations = {
        "/tmp/": f"{folder}/scratch-",
        "/keys/": f"{folder}/keys/",
        **dict.fromkeys(["0.0.0.0:5555", "simulator:5555"], frames),
        "0.0.0.0:5556": results,
        **dict.fromkeys(["0.0.0.0:8080", "service:8080", "localhost:8080"], http),
    }
    services = load("compose.yaml", relocations)["services"]
    watcher = [*prometheus_command(folder, relocations), f"--web.listen-address={prometheus}"]
    make_keys(services["keys"])
    variables = services["service"]["environment"] | {"XDG_DATA_HOME": str(folder)}
    trust = ssl.create_default_context(cafile=folder / "keys/subscriber/tls.crt")

    def api(path, **arguments):
        status, text, _ = fetch(
            f"http://{prometheus}/api/v1/{path}?" + urllib.parse.urlencode(arguments)
        )
        assert status in (0, 200, 503), text
        return json.loads(text)["data"] if status == 200 else {}

    def query(expression):
        return api("query", query=expression).get("result")

    def get(path, headers=None):
        return fetch(f"https://{http}{path}", headers, tls=trust)[0]

    with (
        started([*INTIMA, *services["service"]["command"]], variables),
        started([*INTIMA, *services["simulator"]["command"]], {}),
        started(watcher, {}),
    ):
        wait_for(lambda: get("/readyz") == 200, COMPILE_PATIENCE_S, 0.1)
        wait_for(lambda: query('rate(intima_latency_seconds_count{stage="es"}[1m]) > 0'), 60, 0.1)
        yield SimpleNamespace(services=services, folder=folder, api=api, query=query, get=get)


@pytest.mark.parametrize("panel", PANELS, ids=lambda panel: panel["title"])
@pytest.mark.parametrize("chosen", [".+", "phantom"])
def test_every_panel_has_numbers_to_show(stack, panel, chosen):
    for target in panel["targets"]:
        expression = target["expr"].replace("$stream", chosen).replace("$__rate_interval", "1m")
        series = stack.query(expression)
        assert any(each["value"][1] != "NaN" for each in series), expression
        for label in re.findall(r"{{(\w+)}}", target.get("legendFormat", "")):
            assert all(label in each["metric"] for each in series)


def test_the_dashboard_s_menu_lists_the_stream(stack):
    menu = load("grafana/dashboard.json")["templating"]["list"][-1]["query"]
    metric, label = re.fullmatch(r"label_values\((\w+), (\w+)\)", menu).groups()
    assert "phantom" in stack.api(f"label/{label}/values", **{"match[]": metric})


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule["alert"])
def test_every_alert_watches_series_that_the_service_has(stack, rule):
    selectors = re.findall(r"\b(?:intima_\w+|up)(?:{.*?})?", rule["expr"])
    assert selectors
    assert [selector for selector in selectors if not stack.query(selector)] == []


def test_prometheus_evaluates_the_rules_and_raises_none(stack):
    def rules():
        return stack.api("rules")["groups"][0]["rules"]

    wait_for(lambda: all(rule["health"] == "ok" for rule in rules()))
    assert len(rules()) == len(RULES)
    assert not stack.query('ALERTS{alertstate="firing", severity="critical"}')


def test_the_health_check_passes(stack):
    _, _, *arguments = stack.services["service"]["healthcheck"]["test"]
    assert subprocess.run([sys.executable, *arguments], env={"no_proxy": "*"}).returncode == 0


def test_the_scraper_s_host_name_needs_the_token_and_gets_in_with_it(stack):
    (target,) = load("prometheus/compose.yml")["scrape_configs"][0]["static_configs"][0]["targets"]
    token = (stack.folder / "keys/subscriber/token").read_text().strip()
    assert stack.get("/metrics", {"Host": target}) == 401
    assert stack.get("/metrics", {"Host": target, "Authorization": f"Bearer {token}"}) == 200


def test_a_second_start_keeps_the_keys(stack):
    before = (token := stack.folder / "keys/service/token").read_text()
    make_keys(stack.services["keys"])
    assert token.read_text() == before


def test_ports_are_opened_to_this_machine_only_and_mounted_files_exist():
    services = load("compose.yaml")["services"].values()
    ports = [port for service in services for port in service.get("ports", [])]
    assert {port.split(":")[0] for port in ports} == {"127.0.0.1"}
    mounted = [each.split(":")[0] for service in services for each in service["volumes"]]
    assert all((DEPLOY / name).exists() for name in mounted if name.startswith("./"))
