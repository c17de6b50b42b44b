"""The `jpcaci` command."""

import gc
import sys
import warnings
from pathlib import Path

import jax
import platformdirs

from jpcaci.analysis.tables import printable
from jpcaci.cli.commands import app

_CACHE_BYTES = 2**28


def main() -> None:
    gc.freeze()  # collecting what the imports made would take a fifth of a short run
    _keep_compiled_code()
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    warnings.formatwarning = _one_line
    try:
        app()
    except (ValueError, OSError) as error:
        print(f"Error: {printable(error)}", file=sys.stderr)
        raise SystemExit(2) from error


def _one_line(message: object, *_: object, **__: object) -> str:
    return f"Warning: {printable(message)}\n"


def _keep_compiled_code() -> None:
    """A second run on data of the same shape then compiles nothing."""
    if jax.config.jax_compilation_cache_dir is None:  # type: ignore[attr-defined]
        jax.config.update(
            "jax_compilation_cache_dir", str(Path(platformdirs.user_cache_dir("jpcaci")))
        )
        jax.config.update("jax_compilation_cache_max_size", _CACHE_BYTES)
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
