"""Mines, checks and ranks hypotheses."""
