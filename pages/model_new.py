"""Fitting a model: the form, and then the fit's progress."""

from typing import Any

import dash

from fdd_core.workspace import datasets, fitting, models
from fdd_web.context import current_workspace, whole_number
from fdd_web.demo import demo_button
from fdd_web.job_progress import job_of, job_progress
from fdd_web.models.fit_form import Draft, fit_form
from fdd_web.training import odd_batches
from fdd_web.widgets import empty_state, link_button, page_header

dash.register_page(__name__, path="/models/new", name="Fit a model")

HOLD_BACK_EVERY = 5  # batches


def layout(
    data: str | None = None,
    refit: str | None = None,
    odd: str | None = None,
    hold: str | None = None,
    job: str | None = None,
) -> Any:
    workspace = current_workspace()
    header = page_header("Fit a model", back=("Models", "/models"))
    if fit := job_of(fitting.KIND, job):
        progress = job_progress(fit.id, then="/models/summary?model={result}")
        # After a failure the form comes back as it was filled in.
        return [header, progress, fit_form(Draft(**fit.arguments)) if fit.gave_up else None]
    all_data = [record for record in datasets.records(workspace) if record.rows > record.batch_count]
    if not all_data:
        actions = link_button("Import data", "/data", primary=True), demo_button(primary=False)
        return [header, empty_state("There is no data yet", "A model learns from data of normal operation.", *actions)]
    if refit:
        return [header, fit_form(_refit(whole_number(refit), data, without_odd=odd == "out", hold_back=hold == "back"))]
    chosen = datasets.get(workspace, whole_number(data)) if data else all_data[0]
    return [header, fit_form(Draft(chosen.name, chosen.id))]


def _refit(model_id: int, data: str | None, without_odd: bool, hold_back: bool) -> Draft:
    record, summary = models.get(current_workspace(), model_id), models.summary(current_workspace(), model_id)
    dataset_id = whole_number(data or record.dataset_id)
    left_out = odd_batches(summary) if without_odd else []
    if hold_back:
        left_out = [*left_out, *summary["batches"][HOLD_BACK_EVERY // 2 :: HOLD_BACK_EVERY]]
    batches = [name for name in summary["batches"] if name not in left_out] if dataset_id == record.dataset_id else None
    settings = record.settings | {"method": record.method, "tags": record.tags, "batches": batches}
    return Draft(record.name, dataset_id, settings, record.id)
