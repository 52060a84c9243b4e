"""Network types, their fitness objective, and gradient trainers."""
