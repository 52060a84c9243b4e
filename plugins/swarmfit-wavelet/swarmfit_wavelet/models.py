"""The BP estimators, with the wavelet network as their default."""

from functools import partialmethod

import swarmfit as sf

DEFAULTS = {"network": "wavelet", "activation": "morlet"}


class WNNRegressor(sf.BPRegressor):
    """A wavelet network for one or several numbers. The settings are `BPRegressor`'s."""

    # Unlike **kwargs, this keeps the signature from which scikit-learn reads the parameters.
    __init__ = partialmethod(sf.BPRegressor.__init__, **DEFAULTS)


class WNNClassifier(sf.BPClassifier):
    """A wavelet network for two or more classes. The settings are `BPClassifier`'s."""

    __init__ = partialmethod(sf.BPClassifier.__init__, **DEFAULTS)
