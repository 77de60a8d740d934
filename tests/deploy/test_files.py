"""The files of deploy/ that cannot be run here, held against the code that would read them."""

import re
import shlex
import subprocess
import tomllib
from xml.etree import ElementTree

import pytest
import typer.main

from intima_adapters.sonix.igtl import DEFAULT_PORT
from intima_adapters.sonix.session import DEPTH_FIELD
from intima_streamer.cli import build_app
from intima_streamer.service.config import load_config
from intima_streamer.service.web.server import PROBES
from tests import needs
from tests.deploy.files import DEPLOY, load

POD = load("kubernetes/statefulset.yaml")["spec"]["template"]["spec"]
(CONTAINER,) = POD["containers"]


def promtool(*arguments):
    command = [needs.program("promtool"), *arguments]
    done = subprocess.run(command, cwd=DEPLOY / "prometheus", capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_each_alert_fires_when_it_should_and_only_then():
    promtool("test", "rules", "alerts.test.yml")
    checks = [
        each
        for case in load("prometheus/alerts.test.yml")["tests"]
        for each in case["alert_rule_test"]
    ]
    fired = {check["alertname"] for check in checks if check.get("exp_alerts")}
    assert fired == {rule["alert"] for rule in load("prometheus/alerts.yml")["groups"][0]["rules"]}


def test_prometheus_takes_each_configuration():
    promtool("check", "config", "prometheus.yml")
    promtool("check", "config", "--syntax-only", "compose.yml", "kubernetes.yml")


def pod_config(ordinal, replicas):
    """As kustomize and the kubelet fill in the variables."""
    name = f"intima-{ordinal}"
    variables = {
        each["name"]: each.get("value", name).replace("$(INTIMA_REPLICA)", name)
        for each in CONTAINER["env"]
    }
    (target,) = load("kubernetes/kustomization.yaml")["replacements"][0]["targets"][0]["fieldPaths"]
    variables[re.search(r"env\.\[name=(\w+)\]", target)[1]] = str(replicas)
    return load_config({}, variables, DEPLOY / "kubernetes/intima.toml")


@pytest.mark.parametrize("replicas", [1, 2, 3])
def test_the_pods_divide_the_scanners_among_them(replicas):
    shares = [pod_config(ordinal, replicas).own_sources() for ordinal in range(replicas)]
    assert all(shares)
    assert sorted(source for share in shares for source in share) == sorted(pod_config(0, 1).source)


def test_the_pod_s_probes_ports_and_mounts_are_those_of_its_settings():
    config = pod_config(1, 2)
    ports = {port["name"]: f":{port['containerPort']}" for port in CONTAINER["ports"]}
    assert config.publish.endswith(ports["results"])
    for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
        request = CONTAINER[probe]["httpGet"]
        assert request["path"] in PROBES
        assert config.http.endswith(ports[request["port"]])
    mounts = {mount["name"]: mount["mountPath"] for mount in CONTAINER["volumeMounts"]}
    assert str(config.keys) == mounts["keys"]
    assert CONTAINER["args"][-1] == f"{mounts['settings']}/intima.toml"
    assert config.allow_host == ("intima-1.intima.intima.svc",)
    assert str(config.workers) == CONTAINER["resources"]["limits"]["cpu"]


def test_the_image_holds_what_the_wheel_needs_and_suits_the_pod():
    dockerfile = (DEPLOY / "Dockerfile").read_text()
    project = tomllib.loads((needs.PROJECT / "pyproject.toml").read_text())
    packages = project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    needed = {"pyproject.toml", project["project"]["readme"], *(p.split("/")[0] for p in packages)}
    copied = " ".join(re.findall(r"^COPY (?!--)(.*) \S+$", dockerfile, re.MULTILINE)).split()
    admitted = re.findall(r"^!(.*)", (needs.PROJECT / ".dockerignore").read_text(), re.MULTILINE)
    assert needed == set(copied) == set(admitted)
    assert f"\nUSER {POD['securityContext']['runAsUser']}:" in dockerfile
    writable = [each["mountPath"] for each in CONTAINER["volumeMounts"] if "readOnly" not in each]
    assert re.search(r"NUMBA_CACHE_DIR=(\S+)", dockerfile)[1].startswith(tuple(writable))


@pytest.mark.parametrize("unit", ["intima.service", "intima-sonix@.service"])
def test_the_units_start_commands_that_exist(unit):
    line = re.search(r"^ExecStart=(.*)", (DEPLOY / "systemd" / unit).read_text(), re.MULTILINE)[1]
    _, name, *words = shlex.split(line)
    context = typer.main.get_command(build_app()).commands[name].make_context(name, words)
    assert any(str(value).startswith("/etc/intima/") for value in context.params.values())


def test_the_unit_s_settings_load_with_and_without_their_examples(tmp_path):
    settings = DEPLOY / "systemd/intima.toml"
    assert load_config({}, {}, settings).record is None
    (filled := tmp_path / "intima.toml").write_text(
        re.sub(r"# (\w+ = )", r"\1", settings.read_text())
    )
    assert str(load_config({}, {}, filled).record) == "/var/lib/intima/recordings"


def test_the_plus_configuration_has_all_that_an_rf_image_needs():
    root = ElementTree.parse(DEPLOY / "plus/sonix-rf.xml")
    source, channel, server, transform, image = (
        root.find(f".//{name}").attrib
        for name in ("DataSource", "OutputChannel", "PlusOpenIGTLinkServer", "Transform", "Image")
    )
    assert (source["PortName"], source["PortUsImageOrientation"]) == ("Rf", "FM")
    assert (channel["VideoDataSourceId"], server["OutputChannelId"]) == (
        source["Id"],
        channel["Id"],
    )
    assert (transform["From"], transform["To"]) == (
        image["Name"],
        image["EmbeddedTransformToFrame"],
    )
    assert server["ListeningPort"] == str(DEFAULT_PORT)
    assert root.find(".//String").get("Name") == DEPTH_FIELD
