"""Runs a batch on Dask workers that see the same files under the same absolute paths."""

import logging
import os
import threading
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from fusekit.api.batch_item import Engine, EngineMaker, Outcome, Outcomes, Work, failure
from fusekit.api.planning import Item
from fusekit.api.settings import Settings
from fusekit.errors import FusekitError

# Enough to keep a large cluster busy, while the scheduler's memory stays flat.
QUEUED_ITEMS = 4096
CONNECT_SECONDS = 10

# On a worker: the engine of the latest runs, shared by its threads.
_engines: dict[str, Engine] = {}
_engines_lock = threading.Lock()
_ENGINES_KEPT = 4


def run_on_cluster(
    address: str,
    work: Work,
    items: Sequence[Item],
    settings: Settings,
    make_engine: EngineMaker,
) -> Outcomes:
    """Dask gives a lost worker's items to the others."""
    try:
        from distributed import Client, as_completed
    except ImportError:
        raise FusekitError("--cluster needs an extra: pip install 'fusekit[cluster]'") from None
    # Wrong settings fail here, once. The device is the workers' affair.
    make_engine(replace(settings, device="cpu"), 1)
    settings, run = _portable(settings), os.urandom(8).hex()
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise FusekitError(
            f"{address}: no Dask scheduler answers ({error}); start one with `dask scheduler`"
        ) from error
    with client:
        if not client.nthreads():
            logging.getLogger(__name__).warning("%s: waiting for a worker to join", address)
        waiting, indices, running = enumerate(items), {}, as_completed(loop=client.loop)

        def submit(count: int) -> None:
            for index, item in islice(waiting, count):
                arguments = run, make_engine, settings, len(items), work, _absolute(item)
                future = client.submit(_attempt, *arguments, key=f"fuse-{run}-{index}")
                indices[future.key] = index
                running.add(future)

        submit(QUEUED_ITEMS)
        for future in running:
            if client.status != "running" or future.cancelled():
                raise FusekitError(f"{address}: the scheduler was lost; run again with --resume")
            index = indices.pop(future.key)
            item = items[index]
            try:
                outcome = future.result()
            except Exception as error:
                outcome = failure(item, error)
            future.release()
            fused = outcome.fused and item.output.with_name(outcome.fused.name)
            yield index, replace(outcome, sources=item.sources, fused=fused)
            submit(1)


def _attempt(
    run: str,
    make_engine: EngineMaker,
    settings: Settings,
    count: int,
    work: Work,
    item: Item,
) -> Outcome:
    with _engines_lock:
        if run not in _engines:
            if len(_engines) == _ENGINES_KEPT:
                del _engines[next(iter(_engines))]
            _engines[run] = make_engine(settings, count)
        engine = _engines[run]
    return work.attempt(engine, item)


def _portable(settings: Settings) -> Settings:
    """Workers have other working folders, and run an item on each of their threads."""
    weights, transform = settings.weights, settings.inputs.transform
    return replace(
        settings,
        jobs=settings.jobs or 1,
        weights=Path(weights).absolute() if weights and Path(weights).exists() else weights,
        inputs=replace(settings.inputs, transform=transform and Path(transform).absolute()),
    )


def _absolute(item: Item) -> Item:
    return replace(
        item,
        sources=tuple(source.absolute() for source in item.sources),
        output=item.output.absolute(),
        maps=item.maps and item.maps.absolute(),
    )
