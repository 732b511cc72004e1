"""Exports in, Dataset out."""
