"""The whole jobs that the commands call, from reading their input to writing their results."""
