"""Live IMT and latency in the terminal."""

import asyncio
from typing import Any

from rich.console import Console
from rich.live import Live
from rich.text import Text

from intima_streamer.service.core import Service

REDRAW_S = 0.2
LOG_LINE_S = 1.0


async def show_figures(service: Service, stream: str) -> None:
    """One line, redrawn in a terminal and repeated elsewhere, until cancelled."""
    first_result = asyncio.Event()
    stop_watching = service.watch(stream, lambda _: first_result.set())
    await first_result.wait()
    stop_watching()
    console = Console()
    with Live(console=console, auto_refresh=False, transient=True) as live:
        while True:
            await asyncio.sleep(REDRAW_S if console.is_interactive else LOG_LINE_S)
            status = next(each for each in service.statuses() if each["stream"] == stream)
            line = figures(status, service.newest_result(stream) or {})
            # In a thread, since a paused terminal blocks its writer.
            if console.is_interactive:
                await asyncio.to_thread(live.update, Text(line), refresh=True)
            else:
                await asyncio.to_thread(print, line, flush=True)


def figures(status: dict[str, Any], result: dict[str, Any]) -> str:
    if status["state"] != "live":
        return f"{status['state']}: {status['reason']}"
    imt_mm = result["imt_mm"]
    wall = f"IMT {imt_mm:.3f} mm" if imt_mm else f"{result['status']}: {result['reason']}"
    latency_ms = result["latency_ms"]
    rate = f"   {status['rate_hz']:.0f} Hz" if status["rate_hz"] else ""
    return (
        f"{wall}   latency {latency_ms['total']:.1f} ms (engine {latency_ms['engine']:.1f})"
        f"{rate}   {result['dropped']} dropped"
    )
