"""The kernel's values against the CPU's, on a GPU or with NUMBA_ENABLE_CUDASIM=1."""

from unittest.mock import patch

import numpy as np
from numba import cuda

import swarmfit as sf
from swarmfit.testing import check_kernel
from swarmfit_cuda import backend

check_kernel("cuda", rows=4)

rng = np.random.default_rng(0)
X, y = rng.normal(size=(37, 2)), rng.normal(size=37)
population = rng.normal(size=(3, 13))
# With small limits, a few rows make several blocks, several turns a thread and a ragged end.
with (
    patch.multiple(backend, THREADS=4, MOST_TILES=3),
    patch.object(cuda, "to_device", wraps=cuda.to_device) as uploads,
):
    fitness = sf.NetworkFitness(X, y, 3, backend="cuda")
    uploads.reset_mock()
    np.testing.assert_allclose(fitness(population), sf.NetworkFitness(X, y, 3)(population), 1e-12)
    assert [call.args[0].shape for call in uploads.mock_calls] == [population.shape]

    settings = {"optimizer": "gwo", "pop_size": 3, "search_iter": 2, "epochs": 2, "random_state": 0}
    on_gpu, on_cpu = (sf.BPRegressor(2, backend=it, **settings).fit(X, y) for it in ("cuda", "cpu"))
    np.testing.assert_allclose(on_gpu.predict(X), on_cpu.predict(X))

print("The values agree.")
