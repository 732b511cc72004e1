import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pytest

from fdd_core import InputError
from fdd_core.workspace import workspace as module
from fdd_core.workspace.workspace import Workspace


@pytest.fixture
def workspace(tmp_path):
    workspace = Workspace(tmp_path)
    workspace.query("CREATE TABLE counter AS SELECT 0 AS value")
    return workspace


def value(workspace):
    return workspace.query("SELECT value FROM counter")[0]["value"]


def test_threads_lose_no_update(workspace):
    def add_one(_):
        with workspace.transaction() as connection:
            connection.execute("UPDATE counter SET value = ?", (value(workspace) + 1,))

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(add_one, range(40)))
    assert value(workspace) == 40


def test_a_failure_undoes_the_inner_transaction_too(workspace):
    with pytest.raises(ZeroDivisionError), workspace.transaction():
        with workspace.transaction() as connection:
            connection.execute("UPDATE counter SET value = 1")
        raise ZeroDivisionError
    assert value(workspace) == 0


def test_foreign_keys_hold(workspace):
    with pytest.raises(sqlite3.IntegrityError), workspace.transaction() as connection:
        connection.execute("INSERT INTO demos VALUES ('kneader', 1, 1, NULL)")


def test_an_older_workspace_is_migrated_once(workspace, monkeypatch):
    monkeypatch.setattr(module, "MIGRATIONS", [*module.MIGRATIONS, ["UPDATE counter SET value = value + 1"]])
    monkeypatch.setattr(module, "FORMAT", module.FORMAT + 1)
    Workspace(workspace.path)
    assert value(Workspace(workspace.path)) == 1


def test_a_newer_workspace_is_refused(workspace):
    workspace.query(f"PRAGMA user_version = {module.FORMAT + 1}")
    with pytest.raises(InputError, match="newer FDD"):
        Workspace(workspace.path)


def test_a_damaged_database_is_named_and_left_alone(tmp_path):
    (tmp_path / module.DATABASE).write_bytes(b"no database" * 100)
    with pytest.raises(InputError, match="Restore a backup"):
        Workspace(tmp_path)
    assert (tmp_path / module.DATABASE).read_bytes() == b"no database" * 100
