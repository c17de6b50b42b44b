"""Users' own functions: traced once up front, for a clear error and a safe cache key."""

import hashlib
import re
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.interpreters.partial_eval import dce_jaxpr

from jpcaci.core.functional import Functional
from jpcaci.core.sample import Question, abstract_fit
from jpcaci.core.statistics import NAMED, Statistic, StatisticLike

_LAPACK_CALL = re.compile(
    r"= (cholesky|eigh?|geq\w+|hessenberg|lu|qr|schur|svd|tri(angular_solve|diagonal\w*))\b"
)


@dataclass(frozen=True)
class Traced:
    """A function that equals another only while both compute the same thing.

    Compiled code is cached by function. Without this, a function that reads a variable which the
    user has since changed would silently give the old results.
    """

    function: Callable[..., Any] = field(compare=False)
    identity: Hashable
    is_safe_to_batch: bool

    def __call__(self, *args: Any) -> Any:
        return self.function(*args)


def traced(
    function: Callable[..., Any],
    arguments: Sequence[Any],
    name: str,
    form: str,
    static: Sequence[int] = (),
    draws: bool = False,
) -> Traced:
    """Trace `function` on `arguments`, which may be shapes; `form` says what it should be."""
    try:
        with jax.enable_x64(True):
            program = jax.make_jaxpr(lambda *args: jnp.asarray(function(*args)), static)(*arguments)
    except (TypeError, AttributeError, IndexError) as error:
        cause = str(error).splitlines()[0]
        raise ValueError(f"{name} could not be traced ({cause}). It must be {form}.") from error
    if draws and not any(dce_jaxpr(program.jaxpr, [True])[1]):
        raise ValueError(
            f"{name} ignores its key, so every sample would be the same. It must be {form}."
        )
    text = str(program)
    digest = hashlib.sha256(text.encode())
    for constant in program.consts:
        is_key = jnp.issubdtype(constant.dtype, jax.dtypes.prng_key)
        digest.update(np.asarray(jax.random.key_data(constant) if is_key else constant).tobytes())
    # JAX 0.10 can hang for good when two batches of LAPACK calls run at once.
    may_hang = jax.__version_info__ < (0, 11) and jax.default_backend() == "cpu"
    return Traced(
        function, (id(function), digest.digest()), not (may_hang and _LAPACK_CALL.search(text))
    )


def question_of(
    statistic: StatisticLike | Sequence[StatisticLike],
    n_components: int | None,
    standardize: bool,
    shape: Sequence[int],
) -> Question:
    """The checked question, whose statistics all have different names."""
    question = Question.of(statistic, n_components, bool(standardize), shape)
    form = (
        "a function of one fit, written with jax.numpy, that returns an array. For the influence "
        "of a function of (data, weights), wrap it in jpcaci.Functional"
    )
    statistics: list[Statistic] = []
    for each in question.statistics:
        if each not in NAMED.values():
            if isinstance(each.function, Functional):
                raise ValueError(
                    "A Functional serves influence only; here, give a function of a fit."
                )
            function = traced(
                each.function,
                [abstract_fit(shape[1], question.count, np.float64)],
                f"statistic {each.name!r}",
                form,
            )
            taken = {other.name for other in statistics} | {
                other.name for other in question.statistics if other in NAMED.values()
            }
            name = f"{each.name}_{len(statistics) + 1}" if each.name in taken else each.name
            vectorize = each.vectorize and function.is_safe_to_batch
            each = replace(each, function=function, name=name, vectorize=vectorize)
        statistics.append(each)
    return replace(question, statistics=tuple(statistics))


def checked_functional(functional: Functional, shape: tuple[int, ...]) -> Functional:
    shapes = [jax.ShapeDtypeStruct(each, np.float64) for each in (shape, shape[:1])]
    form = "a function of (data, weights), written with jax.numpy, that returns an array"
    function = traced(functional.function, shapes, "The Functional", form)
    return Functional(function, functional.name, functional.vectorize and function.is_safe_to_batch)
