"""Bootstrap resamples as counts: how often each row is drawn."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jpcaci.core.loops import chunk_size, map_chunks, stored

_MOST_ROWS_FOR_TWO_DRAWS = 2**9
_COUNTS_IN_CACHE = 2**18


def resample_counts(key: Array, n: int, n_resamples: int, start: Array | int = 0) -> Array:
    """(n, n_resamples) the counts of resamples `start`, `start + 1`, ...; each column sums to n.

    A resample depends on the key and its own number alone: not on the batch, the device, the
    version of JAX or the float width. A row's chance is within a factor 1 ± max(2⁻¹⁴, n / 2³²)
    of 1 / n.
    """
    size = chunk_size(n_resamples, n, at_least=1, budget=_COUNTS_IN_CACHE)
    first = jnp.asarray(start).astype(jnp.uint32)
    return map_chunks(
        lambda offset: _counts(key, n, size, first + jnp.asarray(offset).astype(jnp.uint32)),
        n_resamples,
        size,
    )


def _counts(key: Array, n: int, n_resamples: int, start: Array) -> Array:
    two_draws = n <= _MOST_ROWS_FOR_TWO_DRAWS
    shape = (-(-n // 2) if two_draws else n, n_resamples)
    slot, column = (lax.broadcasted_iota(jnp.uint32, shape, axis) for axis in (0, 1))
    bits = threefry(jax.random.key_data(key), column + start, slot)
    rows = np.uint32(n)
    bits = stored(bits)
    # The draws are a word's lowest digits in base n.
    digits = [bits, lax.div(bits, rows)[: n // 2]] if two_draws else [bits]
    # Bytes keep the table in cache. A count above 255 has a chance below 1 / 256!.
    counts = jnp.zeros(n * n_resamples, jnp.uint8)
    for digit in digits:
        places = lax.rem(digit, rows) * np.uint32(n_resamples) + column[: len(digit)]
        places = places.astype(jnp.int32).ravel()
        counts = counts.at[places].add(1, mode="promise_in_bounds", wrap_negative_indices=False)
    return counts.reshape(n, n_resamples)


def threefry(key: Array, high: Array, low: Array) -> Array:
    """32 bits of Threefry-2x32 for each counter: the bits of `jax.random.bits`.

    JAX rolls the rounds into a loop on the CPU. Unrolled, they are one vectorised kernel.
    """
    schedule = [key[0], key[1], key[0] ^ key[1] ^ np.uint32(0x1BD11BDA)]
    high, low = high + schedule[0], low + schedule[1]
    for group in range(1, 6):
        for distance in (13, 15, 26, 6) if group % 2 else (17, 29, 16, 24):
            high += low
            low = (low << np.uint32(distance) | low >> np.uint32(32 - distance)) ^ high
        high += schedule[group % 3]
        low += schedule[(group + 1) % 3] + np.uint32(group)
    return high ^ low
