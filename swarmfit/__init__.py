"""Compiled swarm optimizers, and the BP networks that they train.

Names load on first use, so importing the package loads neither Numba nor scikit-learn.
"""

from importlib import import_module

__version__ = "0.1.0"

# Type checkers read the same names from __init__.pyi.
_NAMES_BY_MODULE = {
    "registry": "hookimpl",
    "compiled.policy": "kernel",
    "compiled.arrays": "Floats Indices Matrix Vector copy",
    "compiled.strips": "block",
    "compiled.vmath": "cos_turns exp log sin_turns",
    "compiled.state": "State",
    "compiled.random": "below fill_levy fill_normal fill_uniform uniform",
    "archive": "load save",
    "kernels.contract": "Kernel Network",
    "engine.contract": "Batch CONTINUE CONVERGED ITERATED Optimizer Scores Task",
    "engine.scores": "better gain rank unscored",
    "engine.variables": "Choice Integer Permutation Real",
    "engine.problem": "CompiledProblem DEFAULT_DIM Problem get_problem",
    "engine.result": "History Result",
    "engine.search": "Search",
    "engine.minimize": "maximize minimize",
    "networks.fitness": "NetworkFitness",
    "models.bp": "BPClassifier BPRegressor",
    "models.tuning.search_cv": "SwarmSearchCV",
    "models.tuning.selector": "SwarmFeatureSelector",
    "models.elm": "ELMClassifier ELMRegressor KELMClassifier KELMRegressor",
    "forecast": "AutoForecaster GreyBPForecaster GreyForecaster LagForecaster NaiveForecaster "
    "accumulate backtest inverse_accumulate",
    "workflow.table_model": "TableModel",
    "study": "Study load_study run_study",
    "tables": "read_table",
    "report.study": "write_study_report",
    "export": "export",
}
_MODULE_OF = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names.split()}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> object:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'swarmfit' has no attribute {name!r}")
    value = getattr(import_module(f"swarmfit.{_MODULE_OF[name]}"), name)
    # `export` is now bound to its package, which is callable and must stay reachable.
    return globals().setdefault(name, value)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
