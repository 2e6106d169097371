"""The three ways to get a five-phase trace out of a model."""
