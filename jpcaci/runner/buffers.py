"""Arrays at addresses where JAX can use them in place. Its own copy is several times slower."""

import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray

_ALIGNMENT = 64
_LARGE_BYTES = 2**18
_LARGEST_KEPT_BYTES = 2**23

_of_thread = threading.local()


def aligned(argument: Any) -> Any:
    """`argument`, or an aligned copy if it is a large array that needs one."""
    if not isinstance(argument, np.ndarray) or argument.nbytes < _LARGE_BYTES:
        return argument
    if argument.flags.c_contiguous and argument.ctypes.data % _ALIGNMENT == 0:
        return argument
    return _copied_into(np.empty(argument.nbytes + _ALIGNMENT, np.uint8), argument)


def borrowed(array: NDArray[Any]) -> NDArray[Any]:
    """An aligned copy, valid until this thread's next. Fresh memory costs more than the copying."""
    if array.nbytes > _LARGEST_KEPT_BYTES:
        return array
    if not hasattr(_of_thread, "space"):
        _of_thread.space = np.empty(_LARGEST_KEPT_BYTES + _ALIGNMENT, np.uint8)
    return _copied_into(_of_thread.space, array)


def _copied_into(space: NDArray[np.uint8], array: NDArray[Any]) -> NDArray[Any]:
    start = -space.ctypes.data % _ALIGNMENT
    copy = space[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy
