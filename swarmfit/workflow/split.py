"""Holding out test rows."""

from math import ceil

from sklearn.model_selection import train_test_split

from swarmfit.tables import counted
from swarmfit.workflow.samples import Samples

DEFAULT_TEST_SIZE = 0.2
FEWEST_TRAINING_ROWS = 2


def split_samples(
    samples: Samples, test_size: float | None = None, *, shuffle: bool = True, seed: int = 0
) -> tuple[Samples, Samples]:
    """The training and test rows, as scikit-learn's `train_test_split` picks them.

    `test_size` is a fraction below 1 or a count. Without `shuffle`, the last rows are held out.
    """
    size = DEFAULT_TEST_SIZE if test_size is None else test_size
    if not (0 < size < 1 or (size >= 1 and float(size).is_integer())):
        raise ValueError(
            f"--test-size must be a fraction between 0 and 1 or a count of rows, not {size:g}."
        )
    total = len(samples.target)
    # Rounded first, or 0.07 of 100 rows would be 8.
    held_out = max(ceil(round(size * total, 9)), 1) if size < 1 else int(size)
    if total - held_out < FEWEST_TRAINING_ROWS:
        raise ValueError(
            f"Holding out {held_out:,} of {counted(total, 'row')} leaves fewer than "
            f"{FEWEST_TRAINING_ROWS} to train on. Add rows, or lower --test-size."
        )
    train_inputs, test_inputs, train_target, test_target = train_test_split(
        samples.inputs, samples.target, test_size=held_out, shuffle=shuffle, random_state=seed
    )
    return Samples(train_inputs, train_target), Samples(test_inputs, test_target)
