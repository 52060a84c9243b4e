"""The built-in optimizers, one algorithm a file."""
