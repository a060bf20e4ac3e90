import pytest

import kernelgauge as kg
from kernelgauge.backends.ggml.library import library
from tests.requirements import require


@pytest.fixture(scope="session")
def ggml():
    try:
        return library()
    except kg.Unavailable as error:
        require(False, str(error))
