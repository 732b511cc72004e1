"""The Compare screens: choosing models and tests, and the result."""
