"""A wavelet neural network for swarmfit: the network type `wavelet`, and the model `wnn`."""

import swarmfit as sf


@sf.hookimpl
def swarmfit_networks() -> dict[str, str]:
    return {"wavelet": "swarmfit_wavelet.network:WaveletNetwork"}


@sf.hookimpl
def swarmfit_models() -> dict[str, str]:
    return {
        "wnn_regressor": "swarmfit_wavelet.models:WNNRegressor",
        "wnn_classifier": "swarmfit_wavelet.models:WNNClassifier",
    }
