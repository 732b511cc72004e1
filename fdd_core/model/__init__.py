"""Alignment and scaling, calibration, the fitted Model, streaming and the model file."""
