"""The loop around a model: review, back-tests, health, fault memory and end quality."""
