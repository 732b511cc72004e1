"""The Settings screen and signing in, as people use them."""

import re

import pytest
import requests
from playwright.sync_api import expect
from webhook import Webhook

from fdd_web.access import accounts, audit

PASSWORD = "three plain words"


@pytest.fixture(autouse=True)
def no_accounts_left(server, page):
    page.on("dialog", lambda dialog: dialog.accept())
    yield
    page.close()
    server.workspace.query("DELETE FROM accounts")


def sign_in(page, name, password=PASSWORD):
    page.wait_for_url(re.compile("/login"))
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Sign in").click()


def test_a_receiver_is_added_tested_and_removed_and_its_address_never_comes_back(server, page):
    with Webhook() as hook:
        page.goto("/settings")
        expect(page.get_by_text("Nobody is notified yet")).to_be_visible()
        page.get_by_label("Name").fill("<b>Night</b> shift")
        page.get_by_label("Address").fill("nonsense")
        page.get_by_role("button", name="Add receiver").click()
        expect(page.locator("#message")).to_contain_text("not understood")
        page.get_by_label("Address").fill(hook.address)
        page.get_by_role("button", name="Add receiver").click()
        page.get_by_role("button", name="Send a test: <b>Night</b> shift").click()
        expect(page.locator("#message")).to_contain_text("took the test message")
        assert [message["title"] for message in hook.messages] == ["FDD: a test"]
        expect(page.get_by_label("Address")).to_have_value("")

        hook.status = 500
        page.get_by_role("button", name="Send a test").click()
        expect(page.locator("#message")).to_contain_text("HTTP status 500")
    trail = str([tuple(entry) for entry in audit.entries(server.workspace)])
    assert Webhook.SECRET not in page.content() + server.log.read_text() + trail
    page.get_by_role("button", name="Remove").click()
    expect(page.get_by_text("Nobody is notified yet")).to_be_visible()


def test_a_token_is_shown_once_works_and_is_revoked_on_the_record(server, page):
    page.goto("/settings?tab=tokens")
    page.get_by_label("Name").fill("=MES")
    page.get_by_role("button", name="Make token").click()
    secret = page.locator("#token-secret").inner_text()
    bearer = {"Authorization": f"Bearer {secret}"}
    assert requests.get(f"{server.url}/api/v1/units", headers=bearer).json() == {"units": []}
    page.reload()
    expect(page.get_by_role("cell", name="=MES", exact=True)).to_be_visible()
    assert secret not in page.content()
    page.get_by_role("button", name="Revoke").click()
    expect(page.get_by_text("No tokens")).to_be_visible()
    assert requests.get(f"{server.url}/api/v1/units", headers=bearer).status_code == 401

    page.get_by_role("link", name="Audit trail").click()
    expect(page.get_by_role("gridcell", name="made token")).to_be_visible()
    page.get_by_placeholder("Search").fill("revoked")
    expect(page.get_by_role("gridcell", name="made token")).to_have_count(0)
    with page.expect_download() as download:
        page.get_by_role("button", name="CSV").click()
    _, entry = download.value.path().read_text(encoding="utf-8-sig").splitlines()
    assert entry.endswith(",local user,revoked token,'=MES")


def test_the_first_account_turns_sign_in_on_and_its_owner_manages_the_others(server, page):
    def add(name):
        page.get_by_label("Name").fill(name)
        page.get_by_label("Password", exact=True).fill(PASSWORD)
        page.get_by_label("Password again").fill(PASSWORD)
        page.get_by_role("button", name="Add account").click()

    page.goto("/settings?tab=accounts")
    add("chief")
    sign_in(page, "chief", "not the password")
    expect(page.get_by_role("alert")).to_contain_text("wrong")
    sign_in(page, "chief")
    expect(page.get_by_text("chief (you)")).to_be_visible()
    add("shift-a")
    row = page.get_by_role("row", name="shift-a")
    row.get_by_role("combobox").select_option("operator")
    expect(page.locator("#message")).to_contain_text("now has the role operator")
    row.get_by_placeholder("Type one").fill("some other words")
    row.get_by_role("button", name="Set password").click()
    expect(page.locator("#message")).to_contain_text("has a new password")
    assert accounts.get(server.workspace, "shift-a").role == "operator"
    assert accounts.password_is_right(server.workspace, "shift-a", "some other words")
    expect(row.get_by_placeholder("Type one")).to_have_value("")
    row.get_by_role("button", name="Remove").click()
    expect(row).to_have_count(0)
    assert [entry["who"] for entry in audit.entries(server.workspace, "added account")] == ["chief", "local user"]


def test_a_viewer_is_kept_out_of_settings_changes_the_password_and_signs_out(server, page, problems):
    accounts.add(server.workspace, "chief", "engineer", PASSWORD)
    accounts.add(server.workspace, "guest", "viewer", PASSWORD)
    page.goto("/settings?tab=accounts")
    sign_in(page, "guest")
    expect(page.get_by_role("alert")).to_contain_text("need the role engineer")
    expect(page.get_by_role("link", name="Settings")).to_have_count(0)

    page.get_by_role("link", name="guest").click()
    page.get_by_label("Present password").fill(PASSWORD)
    page.get_by_label("New password", exact=True).fill("some other words")
    page.get_by_label("New password again").fill("some other words")
    with page.expect_response(lambda response: "Change your password" in response.text()):
        page.get_by_role("button", name="Change password").click()
    page.get_by_role("button", name="Sign out").click()
    page.wait_for_url("**/login")
    page.goto("/account")
    sign_in(page, "guest", "some other words")
    expect(page.get_by_role("heading", name="guest")).to_be_visible()

    accounts.remove(server.workspace, "guest")
    page.get_by_role("button", name="Change password").click()
    expect(page).to_have_url(re.compile(r"/login\?next=%2Faccount"))
    problems[:] = [problem for problem in problems if "401" not in problem and "Callback error" not in problem]
