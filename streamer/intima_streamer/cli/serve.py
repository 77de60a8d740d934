"""`intima serve`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from intima_streamer.cli.options import analysis, listening, option

Sources = Annotated[
    list[str] | None,
    option("--source", "ENDPOINT", "Where frames come from. Repeatable. [tcp://127.0.0.1:5555]"),
]
MoreSources = Annotated[
    list[str] | None, typer.Argument(metavar="ENDPOINT", help="More sources.", show_default=False)
]
Publish = Annotated[
    str | None, option("--publish", "ENDPOINT", "Where to publish results [tcp://127.0.0.1:5556].")
]
Workers = Annotated[int | None, option("--workers", "N", "Worker processes [one a core, up to 4].")]
Record = Annotated[Path | None, option("--record", "DIR", "Record every stream into this folder.")]
RotateMb = Annotated[float | None, option("--rotate-mb", "MB", "A recording's file size [2000].")]
Replicas = Annotated[int | None, option("--replicas", "N", "Services that share the sources [1].")]
Replica = Annotated[
    str | None, option("--replica", "I", "Which this is: from 0, or a pod's name like intima-3.")
]
MaxStreams = Annotated[int | None, option("--max-streams", "N", "Streams from one source [256].")]
StepTimeout = Annotated[
    float | None, option("--step-timeout-s", "S", "A worker this slow counts as hung [0.75].")
]
ConfigFile = Annotated[
    Path | None,
    typer.Option("--config", metavar="FILE", envvar="INTIMA_CONFIG", help="Settings, in TOML."),
]


def serve(
    more_sources: MoreSources = None,
    source: Sources = None,
    publish: Publish = None,
    http: listening.Http = None,
    workers: Workers = None,
    record: Record = None,
    rotate_mb: RotateMb = None,
    captures: listening.Captures = None,
    keys: listening.Keys = None,
    token_file: listening.TokenFile = None,
    tls_cert: listening.TlsCert = None,
    tls_key: listening.TlsKey = None,
    allow_host: listening.AllowHost = None,
    trusted_network: listening.TrustedNetwork = None,
    replicas: Replicas = None,
    replica: Replica = None,
    max_streams: MaxStreams = None,
    step_timeout_s: StepTimeout = None,
    model: analysis.ModelName = None,
    mixture: analysis.MixtureName = None,
    seed: analysis.Seed = None,
    config: ConfigFile = None,
) -> None:
    """Run the live service: frames in, curves out, and the page on 127.0.0.1:8080.

    Each option --a-b can also be the variable INTIMA_A_B, or the key a_b in the --config file.
    """
    given = dict(locals())
    del given["config"], given["more_sources"]
    given["source"] = [*(source or ()), *(more_sources or ())]

    from intima_streamer.service.config import load_config
    from intima_streamer.service.running import run_service

    run_service(load_config(given, os.environ, config))
