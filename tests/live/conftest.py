import pytest
from live_plant import Plant


@pytest.fixture
def plant(tmp_path):
    plant = Plant(tmp_path / "workspace")
    yield plant
    plant.monitor.close()
