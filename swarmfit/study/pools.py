"""Where a study's runs are made: here, on threads, in processes, or on a cluster."""

from concurrent.futures import Executor, Future, ThreadPoolExecutor
from time import monotonic
from typing import Any

from swarmfit.compiled.threads import available_threads
from swarmfit.engine import worker
from swarmfit.engine.minimize import worker_count
from swarmfit.engine.workers import is_dask_client, packed, start_processes
from swarmfit.study.work import Batch, Halt, Record, Work

Outcome = Future[list[Record]]
COUNT_SECONDS = 2.0


class Pool:
    """This thread. The subclasses hand batches to others.

    `room` is the number of batches to keep under way, and `seconds` the length to aim at for one.
    """

    room, seconds = 1, 0.1
    breaks_as_one = False  # A worker's death fails every batch that is under way.

    def __init__(self, work: Work) -> None:
        self.work = work

    def submit(self, batch: Batch) -> Outcome:
        outcome: Outcome = Future()
        outcome.set_result(self.work.perform(batch))
        return outcome

    def refresh(self) -> None:
        """Called between batches."""

    def close(self) -> None:
        """Abandon whatever is under way."""


class Threads(Pool):
    def __init__(self, work: Work, count: int) -> None:
        self.work, self.room = work, 4 * count
        self.executor, self.halt = ThreadPoolExecutor(count), Halt()

    def submit(self, batch: Batch) -> Outcome:
        return self.executor.submit(self.work.perform, batch, self.halt)

    def close(self) -> None:
        self.halt.set()
        self.executor.shutdown(cancel_futures=True)


class Processes(Pool):
    breaks_as_one = True

    def __init__(self, work: Work, count: int) -> None:
        self.pickled, self.count, self.room = packed_work(work), count, 2 * count
        self.executor = start_processes(self.pickled, count)

    def submit(self, batch: Batch) -> Outcome:
        task = worker.call_with_cargo, Work.perform, batch
        try:
            return self.executor.submit(*task)
        except RuntimeError:  # A worker has died.
            self.close()
            self.executor = start_processes(self.pickled, self.count)
            return self.executor.submit(*task)

    def close(self) -> None:
        self.executor.shutdown(kill_workers=True)


class Lent(Pool):
    """The user's executor, which does not say how wide it is."""

    def __init__(self, work: Work, executor: Executor) -> None:
        self.work, self.executor, self.room = work, executor, max(64, 2 * available_threads())

    def submit(self, batch: Batch) -> Outcome:
        return self.executor.submit(self.work.perform, batch)


class Dask(Pool):
    seconds = 0.5  # A task costs the scheduler and the client milliseconds.

    def __init__(self, work: Work, client: Any) -> None:
        from swarmfit.engine.cluster import Cluster

        self.cluster, self.count_at = Cluster(client, packed_work(work)), 0.0

    def submit(self, batch: Batch) -> Outcome:
        self.check_connection()
        return self.cluster.submit(Work.perform, batch)

    def refresh(self) -> None:
        self.check_connection()
        if monotonic() >= self.count_at:  # Workers come and go.
            self.room, self.count_at = 4 * self.cluster.threads(), monotonic() + COUNT_SECONDS

    def check_connection(self) -> None:
        if self.cluster.client.status != "running":
            raise ConnectionError(
                "The Dask scheduler has gone. Start it again and repeat the study; "
                "the runs in its store are kept."
            )

    def close(self) -> None:
        self.cluster.shutdown(wait=False)


def packed_work(work: Work) -> bytes:
    return packed(work, "A problem or an optimizer", "Pass workers=1 to run in this one.")


def checked_workers(workers: Any) -> Any:
    return (
        workers if hasattr(workers, "submit") else worker_count(-1 if workers is None else workers)
    )


def open_pool(work: Work, workers: Any) -> Pool:
    """Compiled runs release the GIL, so threads serve them. Any other needs processes."""
    if is_dask_client(workers):
        return Dask(work, workers)
    # Compiled here first, an optimizer is compiled once and not by each process.
    for place in range(len(work.entrants)):
        work.warm_up(place)
    if not isinstance(workers, int):
        return Lent(work, workers)
    if workers == 1:
        return Pool(work)
    is_compiled = all(each.is_compiled for each in work.entrants) and all(
        each.is_compiled for each in work.cases
    )
    return Threads(work, workers) if is_compiled else Processes(work, workers)
