"""The ideation loop and its strategies."""
