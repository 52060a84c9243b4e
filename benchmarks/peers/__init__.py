"""Adapters for the libraries that swarmfit is timed against.

An adapter does its setup when called, and returns the function to time. It imports its library
only then, so that timing swarmfit alone loads no peer.
"""
