"""A swarm around any scikit-learn estimator: tuning its parameters, choosing its columns."""
