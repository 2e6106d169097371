"""The six rewards, written once for `score`, training and any TRL script."""
