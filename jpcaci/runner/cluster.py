"""Sharing simulations among the processes of `jax.distributed`."""

import time
from collections.abc import Callable, Generator
from typing import Any

import jax
import numpy as np

from jpcaci.core.coverage import Tally

Tallies = Callable[[int, int], Generator[tuple[int, Tally], None, None]]

_SECONDS_PER_ROUND = 2.0


def gathered(arrays: Any) -> Any:
    """Every process's `arrays`, along a new first axis."""
    from jax.experimental.multihost_utils import process_allgather

    with jax.enable_x64(True):
        return jax.tree.map(np.asarray, process_allgather(arrays))


def gathered_bytes(content: bytes) -> list[bytes]:
    lengths = gathered(np.array(len(content)))
    padded = gathered(np.frombuffer(content.ljust(max(lengths.max(), 1)), np.uint8))
    return [row[:length].tobytes() for row, length in zip(padded, lengths, strict=True)]


def in_rounds(
    tallies: Tallies, nothing: Tally, start: int, stop: int
) -> Generator[tuple[int, Tally], None, None]:
    """`tallies(start, stop)` by all processes together. Each takes what its speed allows."""
    wishes = np.ones(jax.process_count(), np.int64)
    while start < stop:
        ends = np.cumsum(np.r_[0, wishes])
        ends = start + (ends * min((stop - start) / ends[-1], 1)).round().astype(np.int64)
        first, last = ends[jax.process_index() :][:2].tolist()

        began, total = time.monotonic(), nothing
        for _, tally in tallies(first, last):
            total = jax.tree.map(np.add, total, tally)
        growth = min(_SECONDS_PER_ROUND / (time.monotonic() - began + 1e-6), 16)
        wishes, totals = gathered((np.array(max(round((last - first) * growth), 1)), total))
        start = int(ends[-1])
        yield start, jax.tree.map(lambda each: each.sum(0, each.dtype), totals)
