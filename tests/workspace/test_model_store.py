import pytest

import fdd_core
from fdd_core import InputError
from fdd_core.evaluation import kneader
from fdd_core.workspace import datasets, demo, models
from fdd_core.workspace.workspace import Workspace


@pytest.fixture(scope="module")
def model():
    return fdd_core.fit(kneader.simulate(5), "pca")


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path)


def test_a_name_in_use_makes_a_new_version(workspace, model):
    first = models.add(workspace, model, "Kneader")
    second = models.add(workspace, model, " Kneader ", parent_id=first)
    assert [record.label for record in models.records(workspace)] == ["Kneader v2", "Kneader"]
    assert models.get(workspace, second).parent_id == first
    assert models.load(workspace, second).id == model.id
    assert models.summary(workspace, second)["tags"] == model.tags


def test_a_deleted_model_is_gone_for_good(workspace, model):
    first = models.add(workspace, model, "Kneader")
    models.load(workspace, first)
    models.delete(workspace, first)
    assert not models.path(workspace, first).exists()
    assert models.add(workspace, model, "Kneader") != first
    with pytest.raises(InputError, match="deleted"):
        models.load(workspace, first)


def test_a_model_in_use_is_kept(workspace, model):
    model_id = models.add(workspace, model, "Kneader")
    workspace.query("CREATE TABLE users_of_models (model_id REFERENCES models)")
    workspace.query("INSERT INTO users_of_models VALUES (?)", (model_id,))
    with pytest.raises(InputError, match="is kept"):
        models.delete(workspace, model_id)
    assert models.path(workspace, model_id).exists()


def test_a_model_needs_a_name(workspace, model):
    with pytest.raises(InputError, match="name"):
        models.add(workspace, model, "  ")
    assert not any(workspace.folder("models").iterdir())


def test_the_demo_is_loaded_once_and_its_first_batch_has_a_fault(workspace):
    loaded = demo.load(workspace)
    assert demo.load(workspace) == loaded and len(models.records(workspace)) == 1
    batch = datasets.load_batch(workspace, loaded.dataset_id, loaded.batch)
    replay = models.load(workspace, loaded.model_id).replay(batch)
    assert replay.diagnose(replay.alarms[0].start).suspects[0].tag == kneader.JACKET
