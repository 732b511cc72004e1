"""Every route and callback of the real app, whichever screens it has, for each role."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

PLANTED = {"GET /planted", "planted"}  # declared to nobody, to show that such a thing would be caught
LET_IN = {
    "public": {"nobody", "reading token", "pushing token", "viewer", "operator", "engineer"},
    "token": {"reading token", "viewer", "operator", "engineer"},
    "push": {"pushing token"},
    "viewer": {"viewer", "operator", "engineer"},
    "operator": {"operator", "engineer"},
    "engineer": {"engineer"},
    None: set(),
}


@pytest.fixture(scope="module")
def doors(tmp_path_factory):
    command = [sys.executable, Path(__file__).with_name("walk.py"), tmp_path_factory.mktemp("workspace")]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def test_each_declares_who_may_use_it(doors):
    assert {door["name"] for door in doors if door["rule"] is None} == PLANTED


def test_each_lets_in_those_it_declares_and_no_others(doors):
    assert {door["rule"] for door in doors} >= set(LET_IN) - {"operator"}
    assert [door for door in doors if set(door["let in"]) != LET_IN[door["rule"]]] == []


def test_a_viewer_changes_nothing_but_their_own_sign_in(doors):
    """A change is a route that is no GET, or a callback that writes to the audit trail."""
    changes = {door["name"] for door in doors if door["changes"] and "viewer" in door["let in"]}
    assert changes == {"POST /login", "POST /logout", "pages.account.change_own_password"}
