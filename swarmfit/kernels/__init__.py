"""Compiled forward passes, losses and derivatives, and the back ends that run them."""
