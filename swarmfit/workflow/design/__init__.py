"""From fitted models to a decision: the best inputs, and the next experiments."""
