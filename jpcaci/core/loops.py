"""Loops with static shapes: over chunks that fit the cache, and over the few items that failed."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jax import Array, lax

Tree = TypeVar("Tree")

CACHE_FLOATS = 2**16
"""How many floats the largest array of a chunk should hold."""


def chunk_size(total: int, floats_each: int, at_least: int = 16, budget: int = CACHE_FLOATS) -> int:
    """The size of equal chunks of `total` items, each within `budget` floats where possible."""
    n_chunks = -(-total // max(budget // max(floats_each, 1), at_least))
    size = -(-total // n_chunks)
    return min(total, -(-size // 8) * 8 if size > 8 else size)  # whole SIMD vectors


def stored(arrays: Tree) -> Tree:
    """Compute `arrays` once. XLA would otherwise redo them inside every kernel that reads them."""
    return lax.optimization_barrier(arrays)


def window(array: Array, start: Array | int, size: int, axis: int = -1) -> Array:
    return lax.dynamic_slice_in_dim(array, start, size, axis % array.ndim)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class FlatRows:
    """A matrix that begins `offset` numbers into `flat`, so that it can be read where it lies."""

    flat: Any
    offset: Array | int
    shape: tuple[int, int] = field(metadata={"static": True})


def row_window(rows: Array | FlatRows, start: Array | int, size: int) -> Array:
    if not isinstance(rows, FlatRows):
        return window(rows, start, size, axis=0)
    width = rows.shape[1]
    return window(rows.flat, rows.offset + start * width, size * width).reshape(size, width)


def map_chunks(compute: Callable[[Array | int], Tree], total: int, size: int) -> Tree:
    """Join `compute(start)`, which covers `size` items on its last axis, into `total` items."""
    if size >= total:
        return compute(0)
    # The last chunk steps back and overlaps its neighbour, so that no input is padded.
    starts = jnp.minimum(jnp.arange(0, total, size), total - size)

    def join(chunks: Array) -> Array:
        head = jnp.moveaxis(chunks[:-1], 0, -2).reshape(*chunks.shape[1:-1], -1)
        return jnp.concatenate([head, chunks[-1, ..., head.shape[-1] - total :]], axis=-1)

    return jax.tree.map(join, lax.map(compute, starts))


def sum_chunks(compute: Callable[[Array | int, Array], Tree], total: int, size: int) -> Tree:
    """Add up `compute(start, fresh)`; `fresh` is False for items that an earlier chunk held."""
    if size >= total:
        return compute(0, jnp.ones(total, bool))

    def chunk(first: Array) -> Tree:
        start = jnp.minimum(first, total - size)
        return compute(start, start + jnp.arange(size) >= first)

    firsts = jnp.arange(0, total, size)
    chunk = jax.jit(chunk)  # traced once for its shape and for the loop
    zero = jax.tree.map(jnp.zeros_like, jax.eval_shape(chunk, firsts[0]))
    return lax.scan(lambda sums, i: (jax.tree.map(jnp.add, sums, chunk(i)), None), zero, firsts)[0]


def sum_drawn(
    compute: Callable[[Array, Array], Array], counts: Array, size: int, like: Array
) -> Array:
    """Add up `compute(items, their counts)` over the items with a count, `size` at a time."""
    drawn = counts > 0
    places = jnp.where(drawn, jnp.cumsum(drawn, dtype=jnp.int32) - 1, len(counts) + size)
    items = jnp.full(len(counts) + size, jnp.argmax(drawn), jnp.int32)
    items = items.at[places].set(jnp.arange(len(counts), dtype=jnp.int32), mode="drop")
    n_drawn = drawn.sum(dtype=jnp.int32)

    def add(number: Array, sums: Array) -> Array:
        chosen = window(items, number * size, size)
        is_real = number * size + jnp.arange(size, dtype=jnp.int32) < n_drawn
        return sums + compute(chosen, jnp.where(is_real, counts[chosen], 0))

    return lax.fori_loop(jnp.int32(0), -(-n_drawn // size), add, jnp.zeros_like(like))


def repair(results: Tree, flagged: Array, recompute: Callable[[Array], Tree]) -> Tree:
    """Replace the flagged items, on the last axis of `results`, by `recompute(index)`."""

    def step(state: tuple[Array, Tree]) -> tuple[Array, Tree]:
        pending, results = state
        index = jnp.argmax(pending)
        mended = jax.tree.map(
            lambda old, new: old.at[..., index].set(new), results, recompute(index)
        )
        return pending.at[index].set(False), mended

    return lax.while_loop(lambda state: state[0].any(), step, (flagged, results))[1]


def replace_if(condition: Array, result: Tree, recompute: Callable[[], Tree]) -> Tree:
    """Like `lax.cond`, but under `vmap` it still skips `recompute` when no member needs it."""
    return lax.while_loop(
        lambda state: state[0], lambda _: (jnp.zeros((), bool), recompute()), (condition, result)
    )[1]
