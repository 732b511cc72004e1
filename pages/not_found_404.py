"""Dash shows the page of this file's name for any address that no other page has."""

import dash
from dash import html

from fdd_web.widgets import empty_state, link_button

dash.register_page(__name__, path="/not-found", name="Not found")


def layout() -> html.Div:
    advice = "The link may be mistyped or out of date."
    return empty_state("There is no such page", advice, link_button("Go to the plant", "/"), symbol="signpost-split")
