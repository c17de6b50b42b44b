"""Batches on every core. XLA hardly threads small kernels, but it releases the interpreter."""

import collections
import contextlib
import functools
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, TypeVar

import jax
import numpy as np
import threadpoolctl

from jpcaci.core.loops import chunk_size
from jpcaci.runner.progress import progress_bar

_FLOATS_PER_SPAN = 2**19

Item = TypeVar("Item")
Result = TypeVar("Result")


def worker_count() -> int:
    """The cores that this process may use; one worker is enough to feed an accelerator."""
    if jax.default_backend() != "cpu":
        return 1
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1


@functools.cache
def _thread_pools() -> threadpoolctl.ThreadpoolController:
    import scipy.linalg  # noqa: F401  # JAX uses SciPy's LAPACK, which must be loaded to be found

    return threadpoolctl.ThreadpoolController()


_limit_lock = threading.Lock()
_limits: list[Any] = []


@contextlib.contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS threads that compete with XLA's for a core slow an eigensolver a hundredfold."""
    # The setting is the process's, so of several callers the last one out restores it.
    with _limit_lock:
        _limits.append(_limits[0] if _limits else _thread_pools().limit(limits=1, user_api="blas"))
    try:
        yield
    finally:
        with _limit_lock:
            limit = _limits.pop()
            if not _limits:
                limit.restore_original_limits()


def in_parallel(
    work: Callable[[Item], Result], items: Sequence[Item], description: str
) -> Iterator[Result]:
    """`work(item)` for each item, in order. Only a few results are held at a time."""
    workers = min(worker_count(), len(items))
    with one_blas_thread(), progress_bar(description, len(items)) as advance:
        if workers == 1:
            results: Iterator[Result] = map(work, items)
        else:
            results = _pooled(work, items, workers)
        for result in results:
            advance()
            yield result


@functools.cache
def _pool(workers: int) -> ThreadPoolExecutor:
    """Kept between calls, since starting threads takes as long as a small job."""
    return ThreadPoolExecutor(workers, "jpcaci")


def _pooled(
    work: Callable[[Item], Result], items: Sequence[Item], workers: int
) -> Iterator[Result]:
    pool = _pool(worker_count())
    pending: collections.deque[Future[Result]] = collections.deque()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        wait([future for future in pending if not future.cancel()])


def span_length(total: int, floats_each: int, at_least: int = 16) -> int:
    """How many of `total` items to hand to a worker at a time."""
    return chunk_size(total, floats_each, at_least, budget=_FLOATS_PER_SPAN)


def joined(work: Callable[[int], Result], total: int, size: int, description: str) -> Result:
    """Join `work(start)`, which covers `size` ≤ `total` items on its last axis, in parallel."""
    starts = [min(start, total - size) for start in range(0, total, size)]
    whole: Any = None
    for part, start in zip(in_parallel(work, starts, description), starts, strict=True):
        if size == total:
            whole = part
            continue
        if whole is None:
            whole = jax.tree.map(lambda each: np.empty((*each.shape[:-1], total), each.dtype), part)
        for target, source in zip(jax.tree.leaves(whole), jax.tree.leaves(part), strict=True):
            target[..., start : start + size] = source
    return whole
