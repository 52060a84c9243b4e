"""Tasks on Dask distributed that share one large object, which each worker receives once."""

import pickle
import secrets
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import cached_property
from typing import Any

from distributed import WorkerPlugin, get_worker

from swarmfit.engine.executors import Workers
from swarmfit.errors import InputError

PREFIX = "swarmfit/"


class Delivery(WorkerPlugin):  # type: ignore[misc]
    """Unlike scattered data, a plugin reaches workers that join later, and is never evicted."""

    def __init__(self, pickled: bytes) -> None:
        self.pickled = pickled

    @cached_property
    def shared(self) -> Any:
        """Unpickled within a task, so that an error in doing so reaches the caller."""
        return pickle.loads(self.pickled)


def call_with_shared(name: str, function: Callable[..., Any], *arguments: Any) -> Any:
    return function(get_worker().plugins[name].shared, *arguments)


class Cluster(Workers):
    """The client is left open."""

    is_remote = True

    def __init__(self, client: Any, pickled: bytes) -> None:
        if client.status != "running":
            raise InputError("The Dask client is closed. Connect a new one.")
        self.client, self.name = client, f"{PREFIX}{secrets.token_hex(8)}/{client.id}"
        self.remove_abandoned()
        try:
            client.register_plugin(Delivery(pickled), name=self.name)
        except ImportError as error:
            self.withdraw(self.name)
            raise InputError(
                f"A Dask worker cannot import swarmfit ({error}). Install it on every worker."
            ) from error
        self.executor = client.get_executor(pure=False)

    def remove_abandoned(self) -> None:
        """Remove the deliveries of clients that were killed before they could clean up."""

        # A local function is pickled by value, so the scheduler need not have swarmfit.
        def abandoned(dask_scheduler: Any) -> list[str]:
            ours = (name for name in dask_scheduler.worker_plugins if name.startswith(PREFIX))
            return [name for name in ours if name.split("/", 2)[2] not in dask_scheduler.clients]

        for name in self.client.run_on_scheduler(abandoned):
            self.withdraw(name)

    def withdraw(self, name: str) -> None:
        with suppress(Exception):  # Another client was first, or a worker has gone.
            self.client.unregister_worker_plugin(name)

    def is_connected(self) -> bool:
        return bool(self.client.status == "running")

    def width(self) -> int:
        return max(1, sum(self.client.nthreads().values()))

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        return self.executor.submit(call_with_shared, self.name, function, *arguments)

    def close(self) -> None:
        if self.is_connected():
            self.executor.shutdown(wait=False)
            self.withdraw(self.name)
