from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared():
    """Public data sets, for those who keep them in a folder `shared` beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("the public data sets are not here")
    return folder
