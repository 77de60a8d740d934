"""Ending a command in good order, on SIGTERM or a closed terminal as on Ctrl-C."""

import signal


def interrupt_on_signals() -> None:
    """From now on all three raise `KeyboardInterrupt`, so that unfinished files are removed."""

    def as_ctrl_c(*_: object) -> None:
        signal.raise_signal(signal.SIGINT)

    signal.signal(signal.SIGTERM, as_ctrl_c)
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup
        signal.signal(signal.SIGHUP, as_ctrl_c)
    # A shell starts a background command with SIGINT ignored, and Python leaves that as it is.
    signal.signal(signal.SIGINT, signal.default_int_handler)


async def until_signalled() -> None:
    """For a server: return on the first signal. Later ones do nothing, so that it can clean up."""
    import asyncio  # Here, to keep `--help` quick.

    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    await stop.wait()
