"""The back end `cuda` for swarmfit. Nothing of CUDA is loaded until it is chosen."""

import swarmfit as sf


@sf.hookimpl
def swarmfit_kernels() -> dict[str, str]:
    return {"cuda": "swarmfit_cuda.backend:CudaKernel"}
