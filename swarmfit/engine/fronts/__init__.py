"""Several objectives: what the driver keeps of them, and the front that is made from it."""
