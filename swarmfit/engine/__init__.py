"""Spaces, problems, the driver, evaluation, results and checkpoints."""
