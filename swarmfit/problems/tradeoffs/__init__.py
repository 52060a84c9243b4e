"""Benchmarks with several objectives."""
