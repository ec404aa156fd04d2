"""Jobs on a Ray cluster. Ray keeps one copy of the market on each node, and runs again a job whose worker is lost."""

from __future__ import annotations

import logging
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from switchnet.errors import SettingsError
from switchnet.feeds.market import Market
from switchnet.files import atomic
from switchnet.models.own import objects
from switchnet.runners.job import Job
from switchnet.runners.pipeline import carry_out, claimed
from switchnet.runners.run_folder.names import SUMMARY
from switchnet.runners.run_folder.reading import StoredRun
from switchnet.threads import cores

RETRIES = 5


def _run_on_node(name: str, market: Market, rest_of_job: dict[str, Any], own: dict[str, Any]) -> dict[str, bytes]:
    """The run comes back as bytes, summary last, so the nodes need no shared disk."""
    objects.hold(own)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / name
        carry_out(Job(market=market, **rest_of_job), folder)
        return {file: (folder / file).read_bytes() for file in (*StoredRun.open(folder).files, SUMMARY)}


def _unpack(files: dict[str, bytes], job: Job, folder: Path, overwrite: bool) -> None:
    with claimed(job, folder, overwrite) as staging:
        for name, content in files.items():
            with atomic(staging / name) as scratch:
                scratch.write_bytes(content)


def _gpus(job: Job, present: bool) -> int:
    if job.settings.trains and job.settings.device == "cuda" and not present:
        raise SettingsError("device is cuda, but the Ray cluster has no GPU. Use auto or cpu.")
    return int(present and job.settings.trains and job.settings.device != "cpu")


def run_on_ray(address: str, jobs: Mapping[Path, Job], overwrite: bool, advance: Callable[[int], None]) -> None:
    """Write each job's run into its folder here."""
    try:
        import ray
    except ImportError as error:
        raise SettingsError('--ray needs the cluster extra. Install it with: pip install ".[cluster]"') from error
    connected = ray.is_initialized()
    try:
        ray.init(address, ignore_reinit_error=True, logging_level=logging.ERROR)
    except (ConnectionError, ValueError) as error:
        raise SettingsError(f"No Ray cluster answers at {address}. Start one, or mend --ray.") from error
    try:
        sizes = [node["Resources"].get("CPU") for node in ray.nodes() if node["Alive"]]
        cpus = min([cores(), *filter(None, sizes)])
        task, markets, running = ray.remote(_run_on_node), {}, {}
        for folder, job in jobs.items():
            if id(job.market) not in markets:
                markets[id(job.market)] = ray.put(job.market)
            gpus = _gpus(job, "GPU" in ray.cluster_resources())
            placed = task.options(num_cpus=cpus, num_gpus=gpus, max_retries=RETRIES, name=folder.name)
            rest_of_job = {key: value for key, value in vars(job).items() if key != "market"}
            own = objects.named_in(str(job.settings.plain()))
            running[placed.remote(folder.name, markets[id(job.market)], rest_of_job, own)] = folder
        while running:
            (done,), _ = ray.wait(list(running))
            folder = running.pop(done)
            _unpack(ray.get(done), jobs[folder], folder, overwrite)
            advance(1)
    except ray.exceptions.RayTaskError as error:
        raise error.cause from None
    finally:
        if not connected:
            ray.shutdown()
