"""Metrics, comparison and simulators."""
