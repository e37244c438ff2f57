"""Timing and reporting functions that the benchmarks share."""

import time
from collections.abc import Callable
from pathlib import Path

SHARED = Path(__file__).resolve().parents[2] / "shared"


def measure_seconds(task: Callable[[], object], budget: float = 1.0, max_runs: int = 25) -> float:
    """Return the minimum time of the runs that fit in `budget` seconds, at least one. Warm up kernels first."""
    times: list[float] = []
    while not times or (sum(times) < budget and len(times) < max_runs):
        start = time.perf_counter()
        task()
        times.append(time.perf_counter() - start)
    return min(times)


def print_comparison(
    case: str, sargent_seconds: float, peer_name: str, peer_seconds: float, annotation: str = ""
) -> float:
    """Print one line of the table, and return how many times as fast as the peer Sargent was."""
    line = f"{case:<46} {sargent_seconds:10.5f} s   {peer_name:<22} {peer_seconds:10.5f} s"
    line += f" {peer_seconds / sargent_seconds:7.2f}×  {annotation}"
    print(line.rstrip(), flush=True)
    return peer_seconds / sargent_seconds
