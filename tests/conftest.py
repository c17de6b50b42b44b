from pathlib import Path

import jax
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=12, database=None)
settings.load_profile("seeded")

REFERENCE_DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture
def reference_data():
    """Data sets that the project has no right to ship."""
    if not REFERENCE_DATA.is_dir():
        pytest.skip("the reference data in ../shared/data are absent")
    return REFERENCE_DATA


@pytest.fixture
def float64():
    with jax.enable_x64(True):
        yield
