"""Searches with several objectives: keeping the front during a run, and returning it."""
