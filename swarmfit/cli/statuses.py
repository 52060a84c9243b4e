"""The command's exit statuses, other than 0."""

NO_SOLUTION = FAILED_RUNS = 1
USER_MISTAKE = 2
CTRL_C = 130
