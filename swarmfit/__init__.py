"""Compiled swarm optimizers, and the BP networks that they train.

Names load on first use, so importing the package loads neither Numba nor scikit-learn.
"""

from importlib import import_module

__version__ = "0.1.0"

_NAMES_BY_MODULE = {
    "registry": ["hookimpl"],
    "compiled.policy": ["kernel"],
    "compiled.state": ["Indices", "Matrix", "State", "Vector"],
    "compiled.random": ["below", "fill_levy", "fill_normal", "fill_uniform", "uniform"],
    "archive": ["load", "save"],
    "engine.contract": ["Batch", "Optimizer", "Step", "Task"],
    "engine.scores": ["Scores", "better", "gain", "rank", "unscored"],
    "engine.minimize": ["maximize", "minimize"],
    "engine.problem": ["Problem", "get_problem"],
    "engine.result": ["Result"],
    "networks.fitness": ["NetworkFitness"],
    "models.bp": ["BPRegressor"],
    "tables": ["read_table"],
}
_MODULE_OF = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> object:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'swarmfit' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"swarmfit.{_MODULE_OF[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
