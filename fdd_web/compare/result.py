"""A comparison's result: the figures side by side, each test's severities overlaid, and the smallest biases."""

from typing import Any

import dash_bootstrap_components as dbc
import pandas as pd
from dash import ALL, Input, Output, State, ctx, dcc, html

from fdd_core.evaluation import sensitivity, wording
from fdd_core.evaluation.comparison import Comparison
from fdd_core.evaluation.injection import KINDS
from fdd_core.model.layout import listed
from fdd_core.workspace import comparisons
from fdd_web import charts
from fdd_web.access import callback, record
from fdd_web.charts import level, on_severity_axis, severity_axis
from fdd_web.context import current_workspace, href, navigate
from fdd_web.tables import column, csv_download, table
from fdd_web.widgets import button, delete_button, link_button, local_time, page_header, panel, plain_table

KIND_NAMES = {"normal": "Normal", "recorded": "Recorded fault", **KINDS}
DASHES = ("solid", "dash", "dot", "dashdot")


def result(comparison_id: int) -> list[Any]:
    workspace = current_workspace()
    stored, comparison = comparisons.get(workspace, comparison_id), comparisons.load(workspace, comparison_id)
    header = page_header(
        "Comparison",
        delete_button("compare-confirm", "Delete this comparison?"),
        link_button("Change and run again", href("/compare", like=comparison_id), "arrow-repeat"),
        lead=f"{stored.title} · {local_time(stored.created)}",
        back=("Compare", "/compare"),
    )
    summary = _figures_table(wording.summary_table(comparison.summary), "compare-summary")
    tabs = [
        dbc.Tab(_tests(comparison), label="Test by test"),
        dbc.Tab(_by_kind(comparison), label="By kind of fault"),
        dbc.Tab(_biases(comparison), label="Smallest bias caught"),
    ]
    return [
        header,
        panel(comparison.advice, summary, _scope(comparison), tools=_export("summary")),
        panel(None, dbc.Tabs(tabs, className="tab-bar")),
        dcc.Store(id="compare-id", data=comparison_id),
        dcc.Download(id="compare-download"),
    ]


def _export(name: str) -> dbc.Button:
    return button("CSV", {"compare-export": name}, symbol="download", size="sm")


def _figures_table(frame: pd.DataFrame, name: str) -> html.Div:
    return html.Div(
        plain_table(frame.columns, frame.to_numpy().tolist(), size="sm", id=name), className="compare-table"
    )


def _scope(comparison: Comparison) -> html.Div:
    kinds = comparison.tests["kind"]
    words = (
        f"Tests: {(kinds == 'normal').sum()} normal, {(kinds == 'recorded').sum()} with a recorded fault, "
        f"{kinds.isin(KINDS).sum()} with an added one. Delay and cause count caught faults only."
    )
    if comparison.left_out:
        words += f" Training data was left out: {listed(list(comparison.left_out), 3)}."
    return html.Div(words, className="quiet")


def _tests(comparison: Comparison) -> html.Div:
    tests = comparison.tests
    options: Any = [
        {"label": name if kind in KINDS else f"{name} ({KIND_NAMES[kind].lower()})", "value": number}
        for number, (name, kind) in enumerate(zip(tests["test"], tests["kind"], strict=True))
    ]
    first_fault = int((tests["kind"] != "normal").to_numpy().argmax())
    picker = [
        html.Label("Test", htmlFor="compare-test"),
        html.Div(dcc.Dropdown(options, first_fault, id="compare-test", clearable=False), className="flex-grow-1"),
        dbc.ButtonGroup([_stepper("Previous", -1), _stepper("Next", 1)]),
        _export("tests"),
    ]
    views = [charts.graph(id="compare-chart", height=280), html.Div(id="compare-outcomes")]
    return html.Div([html.Div(picker, className="actions mb-2"), html.Div(views, className="compare-test")])


def _stepper(words: str, step: int) -> dbc.Button:
    return button(words, {"compare-step": step}, size="sm")


def _by_kind(comparison: Comparison) -> Any:
    by_kind = comparison.by_kind
    if by_kind.empty:
        return html.P("No test has a fault. Mark or add some, and run the comparison again.", className="quiet")
    frame = wording.summary_table(by_kind).drop(columns=["False alarms", "Normal samples over limit"])
    frame.insert(0, "Fault", by_kind["kind"].map(KIND_NAMES).mask(by_kind["kind"].duplicated(), "").to_numpy())
    return _figures_table(frame, "compare-kinds-table")


def _biases(comparison: Comparison) -> Any:
    if comparison.biases.empty:
        return html.P("This needs normal tests in which a model is quiet. Add some, and run again.", className="quiet")
    frame = wording.bias_table(comparison.biases)
    rows = [{str(place): cell for place, cell in enumerate(row)} for row in frame.itertuples()]
    columns = [column(str(place), title, sortable=not place) for place, title in enumerate(["Tag", *frame.columns])]
    meaning = (
        f"The least offset of one sensor that raises an alarm within {sensitivity.WITHIN} samples, nine times in ten, "
        "tried at moments all through the normal tests."
    )
    head = html.Div([html.Span(meaning, className="quiet"), _export("biases")], className="panel-head")
    return html.Div([head, table(rows, columns, id="compare-biases")])


def _severity_chart(traces: pd.DataFrame, test: pd.Series, names: list[str]) -> dict[str, Any]:
    lines = []
    for number, name in enumerate(names):
        own = traces[traces["model"] == name]
        x, severity = own[["position", "severity"]].to_numpy(float)[charts.downsample(own["severity"].to_numpy())].T
        style = {
            "color": charts.SERIES[number % len(charts.SERIES)],
            "dash": DASHES[number % len(DASHES)],
            "width": 1.5,
        }
        line = {"x": x, "y": on_severity_axis(severity), "customdata": severity, "hovertemplate": "%{customdata:.2f}"}
        lines.append(line | {"mode": "lines", "name": charts.plain(name), "line": style})
    shapes = [level(on_severity_axis(1))]
    if pd.notna(test["onset"]):
        span = {"type": "rect", "yref": "paper", "y0": 0, "y1": 1, "x0": test["onset"], "x1": traces["position"].max()}
        label = {"text": "Fault", "textposition": "top left", "font": {"color": charts.QUIET}}
        shapes.append(span | {"fillcolor": charts.BAND, "line": {"width": 0}, "layer": "below", "label": label})
    return charts.figure(
        lines,
        shapes=shapes,
        showlegend=True,
        hovermode="x unified",
        xaxis={"title": {"text": "Minutes into the test" if test["timed"] else "Sample"}},
        yaxis=severity_axis(traces["severity"].to_numpy(float)) | {"title": {"text": "Severity"}},
    )


def _outcome_table(outcomes: pd.DataFrame) -> html.Div:
    def blamed(tag: Any, rank: float) -> str:
        verdict = "" if pd.isna(rank) else " (right)" if rank == 1 else f" (true cause is no. {rank:.0f})"
        return wording.UNKNOWN if pd.isna(tag) else tag + verdict

    frame = pd.DataFrame(
        {
            "Model": row.model,
            "Result": row.result,
            "Delay": wording.delay(row.delay_samples, row.delay_seconds),
            "Blamed": blamed(row.blamed, row.cause_rank),
        }
        for row in outcomes.itertuples()
    )
    return _figures_table(frame, "compare-outcome-table")


@callback(
    Output("compare-chart", "figure"),
    Output("compare-outcomes", "children"),
    Input("compare-test", "value"),
    State("compare-id", "data"),
    role="viewer",
)
def _show_test(number: int, comparison_id: int) -> tuple[dict[str, Any], html.Div]:
    workspace = current_workspace()
    comparison = comparisons.load(workspace, comparison_id)
    outcomes = comparison.outcomes[comparison.outcomes["number"] == number]
    traces = comparisons.traces(workspace, comparison_id, number)
    return _severity_chart(traces, comparison.tests.iloc[number], list(outcomes["model"])), _outcome_table(outcomes)


@callback(
    Output("compare-test", "value"),
    Input({"compare-step": ALL}, "n_clicks"),
    State("compare-test", "value"),
    State("compare-test", "options"),
    prevent_initial_call=True,
    role="viewer",
)
def _step(clicks: list[int | None], number: int, options: list[Any]) -> int:
    return (number + ctx.triggered_id["compare-step"]) % len(options) if any(clicks) else number


@callback(
    Output("compare-download", "data"),
    Input({"compare-export": ALL}, "n_clicks"),
    State("compare-id", "data"),
    prevent_initial_call=True,
    role="viewer",
)
def _download(clicks: list[int | None], comparison_id: int) -> dict[str, Any] | None:
    if not any(clicks):
        return None
    name = ctx.triggered_id["compare-export"]
    frame = comparisons.load(current_workspace(), comparison_id).tables[name]
    return csv_download(frame, f"comparison-{comparison_id}-{name}.csv")


@callback(
    Input("compare-confirm", "submit_n_clicks"), State("compare-id", "data"), prevent_initial_call=True, role="engineer"
)
def _delete(clicks: int | None, comparison_id: int) -> None:
    if clicks:
        title = comparisons.get(current_workspace(), comparison_id).title
        comparisons.delete(current_workspace(), comparison_id)
        record("deleted comparison", title)
        navigate("/compare")
