"""Simulated plants to try, and the progress of loading one."""

from typing import Any

import dash
from dash import html

from fdd_web.context import href
from fdd_web.demo import KIND, demo_button
from fdd_web.job_progress import job_of, job_progress
from fdd_web.widgets import page_header, panel

dash.register_page(__name__, path="/demo", name="Examples")

EXAMPLES = {
    "kneader": ("A batch kneader", "Twenty good batches train the model. Of six new ones, five have a fault."),
    "multimode": ("Three grades", "The plant changes grade twice, which is no fault. Then a sensor reads high."),
    "quality": ("Product quality", "Of two faults, one leaves the product as it was and the other does not."),
    "gappy": ("A boiler with gaps", "A tenth of the readings are missing. Halfway, a temperature reads 1% high."),
}


def layout(job: str | None = None) -> list[Any]:
    header = page_header("Examples", lead="Simulated plants, each with a model and a fault. Delete them when you like.")
    progress = None
    if loading := job_of(KIND, job):
        progress = job_progress(loading.id, then=href("/monitor", demo=loading.arguments.get("name")))
        if not loading.gave_up:
            return [header, progress]
    cards = [
        panel(title, html.P(story, className="quiet"), demo_button(name, "Open", primary=name == "kneader"))
        for name, (title, story) in EXAMPLES.items()
    ]
    return [header, progress, html.Div(cards, className="figure-tiles")]
