import re

import pytest
from playwright.sync_api import expect

import fdd_core
from fdd_core.evaluation import examples, kneader
from fdd_core.workspace import datasets, models
from fdd_web.context import href

MARKUP = '<img src="x"><b>%{y}'


def store(workspace, training, test, method="pca", **options):
    model_id = models.add(workspace, fdd_core.fit(training, method, **options), method)
    return href("/monitor", model=model_id, data=datasets.add(workspace, test, "New data"))


@pytest.fixture(scope="module")
def faulty(server):
    """Two batches whose jacket reads 8 °C high after 30 minutes, which is at 22:30 in the first."""
    test = kneader.simulate(2, first_batch=21)
    test.frame.loc[test.frame.groupby("batch").cumcount() >= 180, kneader.JACKET] += 8
    return store(server.workspace, kneader.simulate(12), test, alignment="clock")


def open_monitor(page, address):
    page.goto(address)
    page.wait_for_selector(".control-charts .heatmaplayer image")
    page.wait_for_selector(".tag-trace .scatterlayer path")


def on_chart(page, share):
    box = page.locator(".chart-overlay").bounding_box()
    return box["x"] + share * box["width"], box["y"] + 50


def shown_range(page):
    return page.evaluate("document.querySelector('.control-charts').layout.xaxis.range")


def test_an_alarm_leads_to_its_cause_and_the_link_opens_the_same(page, faulty):
    open_monitor(page, faulty)
    page.locator(".event-verdict").click()
    expect(page.locator(".diagnosis h2")).to_have_text("Diagnosis of the whole batch")
    page.locator(".event-alarm", has_text="22:30").click()
    expect(page.locator(".finding")).to_contain_text(re.compile(r"Jacket temperature.* °C above normal since 22:30"))
    expect(page.locator("button.bar").first).to_contain_text(re.compile("Jacket temperature.*high", re.S))

    page.locator(".views button", has_text="T²").click()
    expect(page.locator(".diagnosis .views [aria-pressed=true]")).to_have_text("T²")
    page.locator("button.bar", has_text="Cooling valve").click()
    expect(page.locator(".tag-trace .gtitle")).to_contain_text("Cooling valve")
    before = page.locator(".diagnosis").inner_text()
    open_monitor(page, page.url)
    assert page.locator(".diagnosis").inner_text() == before
    expect(page.locator(".tag-trace .gtitle")).to_contain_text("Cooling valve")


def test_replay_reveals_the_batch_and_takes_clicks_and_keys(page, faulty):
    open_monitor(page, faulty)
    page.locator(".speed").select_option("1")
    page.get_by_role("button", name="Replay").click()
    expect(page.locator(".event-alarm:visible")).to_have_count(0)
    expect(page.locator(".verdict")).to_be_hidden()
    expect(page.locator(".diagnosis h2")).to_contain_text("at 22:00")

    page.mouse.click(*on_chart(page, 0.75))
    expect(page.locator(".finding")).to_contain_text("Jacket temperature")
    expect(page.locator(".now")).to_have_text("In alarm")
    expect(page.get_by_role("button", name="Pause")).to_be_visible()
    row = int(re.search(r"row=(\d+)", page.url)[1])
    page.locator(".control-charts").press("ArrowLeft")
    expect(page).to_have_url(re.compile(f"row={row - 1}"))

    label = page.locator(".control-charts .main-svg text", has_text="Shaft temperature").first
    tag, box = label.text_content(), label.bounding_box()
    page.mouse.click(on_chart(page, 0.7)[0], box["y"] + box["height"] / 2)
    expect(page.locator(".tag-trace .gtitle")).to_contain_text(tag)

    page.locator(".scrubber").press("Home")
    expect(page.locator(".now")).to_have_text("No alarm")
    page.locator(".speed").select_option("2000")
    expect(page.locator(".verdict")).to_be_visible()
    expect(page.locator(".verdict")).to_have_text("Abnormal batch")


def test_zoom_survives_updates_and_the_next_batch_starts_afresh(page, faulty):
    open_monitor(page, faulty)
    whole = shown_range(page)
    page.mouse.move(*on_chart(page, 0.3))
    page.mouse.down()
    page.mouse.move(*on_chart(page, 0.6), steps=4)
    page.mouse.up()
    expect(page.get_by_role("button", name="Show all")).to_be_visible()
    with page.expect_response(re.compile("charts.*view=")):
        page.locator(".views button", has_text="SPE").click()
    low, high = shown_range(page)
    assert "22:15" < low[11:16] < "22:25" and "22:35" < high[11:16] < "22:50"
    page.get_by_role("button", name="Show all").click()
    page.wait_for_function(
        "low => document.querySelector('.control-charts').layout.xaxis.range[0] == low", arg=whole[0]
    )

    page.get_by_title("Next").click()
    expect(page.locator(".monitor-head h1")).to_have_text("K-0022")
    assert "view=" not in page.url


def test_modes_are_events_and_quality_is_charted(page, server):
    grades, quality = examples.multimode(), examples.quality()
    open_monitor(page, store(server.workspace, grades.training, grades.test, grades.method, **grades.options))
    expect(page.locator(".event-mode .what")).to_have_text(
        ["Changed from Grade A to Grade C", "Changed from Grade C to Grade B"]
    )
    expect(page.locator(".control-charts")).to_contain_text("Grade C")
    open_monitor(page, store(server.workspace, quality.training, quality.test, quality.method, **quality.options))
    expect(page.locator(".control-charts")).to_contain_text("held-out r = 0.9")
    expect(page.locator(".finding")).to_contain_text("does not appear to affect")


def test_names_stay_text(page, server):
    example = examples.gappy()
    training, test = (data.frame.rename(columns={example.cause: MARKUP}) for data in (example.training, example.test))
    open_monitor(page, store(server.workspace, training, example.test.with_frame(test)))
    for place in (".finding", "button.bar >> nth=0", ".event-alarm >> nth=0", ".tag-trace .gtitle", ".control-charts"):
        expect(page.locator(place)).to_contain_text(MARKUP)
    expect(page.locator(".tag-trace .legend")).to_contain_text("filled in")
    assert page.locator("#monitor img").count() == 0


@pytest.mark.parametrize(
    ("query", "words"),
    [("model=999", "has no model 999"), ("model=x", "link is damaged"), ("{}&batch=K-9", "has no batch 'K-9'")],
)
def test_a_stale_link_says_what_is_wrong(page, faulty, query, words):
    page.goto("/monitor?" + query.format(faulty.partition("?")[2]))
    expect(page.locator("main")).to_contain_text(words)


def test_the_diagnosed_alarm_is_not_hidden_by_earlier_data_alerts(page, server):
    test = kneader.simulate(1, first_batch=21)
    test.frame.loc[(test.frame.index < 170) & (test.frame.index % 12 > 7), kneader.SHAFTS[0]] = float("nan")
    test.frame.loc[180:, kneader.JACKET] += 8
    open_monitor(page, store(server.workspace, kneader.simulate(12), test, alignment="clock"))
    expect(page.locator(".event-data")).to_have_count(14)
    expect(page.locator(".event-alarm[aria-current=true]")).to_be_in_viewport()
