"""Benchmark functions and engineering designs."""
