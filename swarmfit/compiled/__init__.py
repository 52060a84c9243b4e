"""Compile policy and cache, flat state, random streams, vectors and vector math."""
