"""The parts of the Models screens: the fit form, a model's summary, and model files going in and out."""
