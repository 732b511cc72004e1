"""The checks that every request passes."""

from typing import Any

from flask import Flask


def protect(server: Flask, workspace: Any) -> None:
    """Call once, on the Dash app's server."""
