from pathlib import Path

import pytest
import tandem


@pytest.fixture(scope="session")
def engine() -> tandem.Engine:
    result = tandem.Engine()
    assert len(result.devices()) == 2, "These tests need two devices: run bindings/test."
    return result


@pytest.fixture(scope="session")
def source() -> str:
    return (Path(__file__).parents[2] / "test_kernels.cl").read_text()
