"""Users' own functions, traced up front for a clear error and a safe key to compiled code."""

import functools
import hashlib
import inspect
import re
import types
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.interpreters.partial_eval import dce_jaxpr

_LAPACK_CALL = re.compile(
    r"= (cholesky|eigh?|geq\w+|hessenberg|lu|qr|schur|svd|tri(angular_solve|diagonal\w*))\b"
)
_FIXED_LIBRARIES = ("jax", "jpcaci", "math", "numpy")


@dataclass(frozen=True)
class Traced:
    """A function that equals another only while both compute the same thing.

    Compiled code is cached by function. Without this, a function that reads a variable which the
    user has since changed would silently give the old results.
    """

    function: Callable[..., Any] = field(compare=False)
    identity: Hashable
    is_safe_to_batch: bool
    reads_arguments: bool

    def __call__(self, *args: Any) -> Any:
        return self.function(*args)


def traced(
    function: Callable[..., Any], arguments: tuple[Any, ...], name: str, form: str
) -> Traced:
    """Trace `function` on `arguments`, which are shapes or whole numbers.

    `form` says, for the error, what the function should be.
    """
    try:
        if copy := _unchanging_copy(function):
            return _trace_once(copy, arguments)
        return _trace(function, arguments)
    except (TypeError, AttributeError, IndexError) as error:
        cause = str(error).partition("\n")[0]
        raise ValueError(f"{name} could not be traced ({cause}). It must be {form}.") from error


def _trace(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Traced:
    static = [i for i, each in enumerate(arguments) if isinstance(each, int)]
    with jax.enable_x64(True):
        program = jax.make_jaxpr(lambda *args: jnp.asarray(function(*args)), static)(*arguments)
    text = str(program)
    digest = hashlib.sha256(text.encode())
    for constant in program.consts:
        is_key = jnp.issubdtype(constant.dtype, jax.dtypes.prng_key)
        digest.update(np.asarray(jax.random.key_data(constant) if is_key else constant).tobytes())
    # JAX 0.10 can hang for good when two batches of LAPACK calls run at once.
    may_hang = jax.__version_info__ < (0, 11) and jax.default_backend() == "cpu"
    return Traced(
        function,
        identity=(id(function), digest.digest()),
        is_safe_to_batch=not (may_hang and _LAPACK_CALL.search(text)),
        reads_arguments=any(dce_jaxpr(program.jaxpr, [True])[1]),
    )


_trace_once = functools.lru_cache(maxsize=256)(_trace)


def _unchanging_copy(function: Callable[..., Any]) -> Callable[..., Any] | None:
    """For a function that reads only numbers and libraries, one copy for all that are the same.

    So a lambda written inside a loop is traced and compiled once.
    """
    if not inspect.isfunction(function) or function.__defaults__ or function.__kwdefaults__:
        return None
    if any(map(inspect.iscode, function.__code__.co_consts)):  # it may read more within
        return None
    read = inspect.getclosurevars(function)
    for value in (*read.globals.values(), *read.nonlocals.values()):
        is_library = inspect.ismodule(value) and value.__name__.split(".")[0] in _FIXED_LIBRARIES
        if not is_library and type(value) not in (bool, int, float, str):
            return None
    enclosed = (read.nonlocals[name] for name in function.__code__.co_freevars)
    return _copy(function.__code__, *enclosed, **read.globals)


@functools.lru_cache(maxsize=256, typed=True)
def _copy(code: types.CodeType, /, *enclosed: Any, **names: Any) -> Callable[..., Any]:
    return types.FunctionType(code, names, closure=tuple(map(types.CellType, enclosed)))
