import inspect
from pathlib import Path

import pytest

from intima_engine import InputError
from intima_streamer.cli.serve import serve
from intima_streamer.service.config import Config, load_config

SOURCES = tuple(f"tcp://127.0.0.1:{port}" for port in range(6000, 6007))


@pytest.fixture
def toml(tmp_path):
    def write(text):
        (tmp_path / "intima.toml").write_text(text, encoding="utf-8")
        return tmp_path / "intima.toml"

    return write


def test_every_setting_is_an_option():
    options = set(inspect.signature(serve).parameters) - {"config", "more_sources"}
    assert options == set(Config.__struct_fields__)


def test_options_win_over_the_environment_and_that_over_the_file(toml):
    file = toml("workers = 1\nseed = 1\nmax_streams = 1\ntrusted_network = true")
    environment = {"INTIMA_WORKERS": "2", "INTIMA_SEED": "2", "INTIMA_RECORD": ""}
    options = {"workers": 3, "seed": None, "source": [], "trusted_network": False}
    assert load_config(options, environment, file) == Config(workers=3, seed=2, max_streams=1)


def test_settings_are_read_as_people_write_them(toml, tmp_path):
    file = toml('\ufeffAllow-Host = "lab"\r\nrecord = "exams"\r\nkeys = "/k"\r\nmodel = "Paper"')
    environment = {"INTIMA_SOURCE": ", ".join(SOURCES), "INTIMA_TRUSTED_NETWORK": "Yes"}
    assert load_config({}, environment, file) == Config(
        source=SOURCES,
        allow_host=("lab",),
        record=tmp_path / "exams",
        keys=Path("/k"),
        model="paper",
        trusted_network=True,
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("wokers = 2", "'wokers' is not a setting; did you mean 'workers'"),
        ("[serve]\nworkers = 2", "'serve' is not a setting"),
        ('workers = "many"', "workers is 'many'"),
        ("workers = 0", "workers is 0"),
        ("record = 3", "record is 3"),
        ("workers = ", "is not TOML"),
        ("max_streams = 1\nmax-streams = 2", "twice"),
    ],
)
def test_a_mistake_in_the_file_is_named(toml, text, cause):
    with pytest.raises(InputError, match=cause):
        load_config({}, {}, toml(text))


def test_a_mistyped_variable_is_named_and_those_of_kubernetes_are_not_fatal(caplog):
    with pytest.raises(InputError, match=r"INTIMA_WOKERS .* did you mean INTIMA_WORKERS"):
        load_config({}, {"INTIMA_WOKERS": "2"})
    assert load_config({}, {"INTIMA_PORT": "x", "INTIMA_SERVICE_HOST": "x"}) == Config()
    assert "INTIMA_PORT is not a setting" in caplog.text


@pytest.mark.parametrize("replicas", [1, 2, 3, 9])
def test_each_source_goes_to_exactly_one_replica(replicas):
    shares = [
        Config(source=SOURCES * 2, replicas=replicas, replica=f"intima-{index}").own_sources()
        for index in range(replicas)
    ]
    assert sorted(source for share in shares for source in share) == list(SOURCES)
    assert max(map(len, shares)) - min(map(len, shares)) <= 1


def test_the_service_cannot_be_its_own_source():
    with pytest.raises(InputError, match="of its own"):
        Config(publish=SOURCES[0], source=SOURCES).own_sources()


@pytest.mark.parametrize("replica", [None, "2", "intima-2", "intima", -1])
def test_a_replica_must_know_its_place(replica):
    with pytest.raises(InputError, match="replica"):
        Config(replicas=2, replica=replica).own_sources()
