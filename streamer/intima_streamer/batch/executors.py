"""Where jobs run. Both places are a `concurrent.futures.Executor`, so the rest is the same."""

import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from multiprocessing.connection import Connection
from multiprocessing.synchronize import Lock
from typing import Any, TypeVar

from intima_adapters.extras import require_extra
from intima_adapters.failures import describe
from intima_engine import InputError
from intima_streamer import terminal

T = TypeVar("T")
log = logging.getLogger(__name__)

ATTEMPTS = 2
CONNECT_TIMEOUT_S = 10
_SPAWN = multiprocessing.get_context("spawn")


class LocalExecutor(Executor):
    """Worker processes of which any may die, costing only its own job, which is tried again.

    A death breaks a whole `ProcessPoolExecutor`, so each worker is a pool of one, fed by a thread.
    """

    def __init__(self, workers: int) -> None:
        self._compile_lock = _SPAWN.Lock()
        self._threads = ThreadPoolExecutor(workers, initializer=_block_interrupts)
        self._pools: dict[int, ProcessPoolExecutor] = {}
        self._lifeline, self._lifeline_holder = multiprocessing.Pipe(duplex=False)

    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        return self._threads.submit(self._call, fn, *args, **kwargs)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Ends at once, abandoning what still runs: the next run resumes it."""
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._lifeline_holder.close()
        self._threads.shutdown()
        for pool in self._pools.values():
            pool.shutdown()
        self._lifeline.close()

    def _call(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> T:
        thread = threading.get_ident()
        for _ in range(ATTEMPTS):
            if self._lifeline_holder.closed:
                break
            if thread not in self._pools:
                shared = (self._lifeline, self._compile_lock)
                self._pools[thread] = ProcessPoolExecutor(1, _SPAWN, _start_worker, shared)
            try:
                return self._pools[thread].submit(fn, *args, **kwargs).result()
            except BrokenProcessPool:
                self._pools.pop(thread).shutdown()
        raise BrokenProcessPool(f"its worker died {ATTEMPTS} times, perhaps for lack of memory")


def _block_interrupts() -> None:
    """Ctrl-C is the parent's. A worker inherits this from the thread that starts it."""
    if hasattr(signal, "pthread_sigmask"):
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])


def _start_worker(lifeline: Connection, compile_lock: Lock) -> None:
    """A worker lives until the parent closes the lifeline's other end, or dies."""
    terminal.compile_lock = compile_lock

    def exit_when_cut() -> None:
        lifeline.poll(None)
        os._exit(0)

    threading.Thread(target=exit_when_cut, daemon=True).start()


def local_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def cluster_executor(address: str) -> Iterator[Executor]:
    """Dask itself gives a dead worker's job to another."""
    require_extra("cluster", "distributed", "--cluster")
    from distributed import Client

    try:
        client: Any = Client(address, timeout=CONNECT_TIMEOUT_S)  # type: ignore[no-untyped-call]
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(
            f"no Dask scheduler answers at {address!r} ({' '.join(describe(error).split())}); "
            "give its address, as in tcp://127.0.0.1:8786"
        ) from error
    with client:
        if not client.nthreads():
            log.warning("the cluster has no workers yet; waiting for one")
        yield client.get_executor(pure=False)
