import pytest

import tinygrad_edu as tg


@pytest.fixture(autouse=True)
def _needs_the_compiler():
    if not tg.compiler_is_on():
        pytest.skip("replay needs the compiler")
