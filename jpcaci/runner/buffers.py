"""Arrays at addresses where JAX can use them in place. Its own copy is several times slower."""

import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jpcaci.core.loops import FlatRows

_ALIGNMENT = 64
_LARGE_BYTES = 2**18
_MOST_FLOATS_KEPT = 2**20

_of_thread = threading.local()


def aligned(argument: Any) -> Any:
    """`argument`, or an aligned copy if it is a large array that needs one."""
    if not isinstance(argument, np.ndarray) or argument.nbytes < _LARGE_BYTES:
        return argument
    if argument.flags.c_contiguous and argument.ctypes.data % _ALIGNMENT == 0:
        return argument
    copy = _empty(argument.size, argument.dtype).reshape(argument.shape)
    copy[...] = argument
    return copy


def span_of(data: NDArray[np.float64], start: int, length: int) -> FlatRows:
    """`length` rows from `start` on: in place if possible, else valid until this thread's next."""
    width = data.shape[1]
    size = length * width + _ALIGNMENT // data.itemsize
    if data.flags.c_contiguous and data.flags.aligned:
        offset = data[start:].ctypes.data % _ALIGNMENT // data.itemsize
        first = start * width - offset
        if first >= 0 and first + size <= data.size:
            return FlatRows(data.ravel()[first : first + size], offset, (length, width))
    if size > _MOST_FLOATS_KEPT:
        flat = _empty(size, data.dtype)
    else:  # fresh memory costs more than the copying
        if not hasattr(_of_thread, "space"):
            _of_thread.space = _empty(_MOST_FLOATS_KEPT, data.dtype)
        flat = _of_thread.space[:size]
    flat[: length * width].reshape(length, width)[...] = data[start : start + length]
    return FlatRows(flat, 0, (length, width))


def _empty(size: int, dtype: np.dtype[Any]) -> NDArray[Any]:
    space = np.empty(size * dtype.itemsize + _ALIGNMENT, np.uint8)
    return space[-space.ctypes.data % _ALIGNMENT :][: size * dtype.itemsize].view(dtype)
