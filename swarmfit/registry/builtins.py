"""What swarmfit ships, registered through the same hooks as any plugin."""

from swarmfit.registry.hookspecs import Offers, hookimpl

# In the order of Yao, Liu and Lin (1999), which gives them the names f1 to f23.
CLASSIC = (
    "sphere", "schwefel_2_22", "schwefel_1_2", "schwefel_2_21", "rosenbrock", "smooth_step",
    "noisy_quartic", "schwefel", "rastrigin", "ackley", "griewank", "penalized_1", "penalized_2",
    "foxholes", "kowalik", "six_hump_camel", "branin", "goldstein_price", "hartmann_3",
    "hartmann_6", "shekel_5", "shekel_7", "shekel_10",
)  # fmt: skip
ENGINEERING = (
    "pressure_vessel", "pressure_vessel_discrete", "welded_beam", "spring", "three_bar_truss",
    "speed_reducer", "gear_train",
)  # fmt: skip
ZDT = "zdt1", "zdt2", "zdt3", "zdt4", "zdt6"
DTLZ = tuple(f"dtlz{number}" for number in range(1, 8))
WFG = tuple(f"wfg{number}" for number in range(1, 10))
PARETO_CONSTRAINED = "bnh", "srn", "tnk", "osy", "welded_beam_2", "truss2d", "carside"
TRADEOFFS = {"zdt": ZDT, "dtlz": DTLZ, "wfg": WFG, "designs": ("kursawe", *PARETO_CONSTRAINED)}


@hookimpl
def swarmfit_optimizers() -> Offers:
    names = (
        "hho", "gwo", "pso", "clpso", "ga", "de", "jade", "shade", "lshade", "jso",
        "lshade_cnepsin", "lsrtde", "cmaes", "abc", "sa", "nelder_mead", "local", "sqp",
        "gauss_newton", "surrogate", "discrete", "random", "auto",
    )  # fmt: skip
    several = "nsga2", "nsga3", "moead", "smsemoa", "gde3", "mopso", "mogwo"
    modules = {name: name for name in names} | {name: f"pareto.{name}" for name in several}
    return {name: f"swarmfit.optimizers.{path}:{name.upper()}" for name, path in modules.items()}


@hookimpl
def swarmfit_problems() -> Offers:
    named = {name: f"swarmfit.problems.classic:{name}" for name in (*CLASSIC, "step")}
    numbered = {f"f{number}": named[name] for number, name in enumerate(CLASSIC, start=1)}
    designs = {name: f"swarmfit.problems.engineering:{name}" for name in ENGINEERING}
    tradeoffs = {
        name: f"swarmfit.problems.tradeoffs.{module}:{name}"
        for module, names in TRADEOFFS.items()
        for name in names
    }
    return named | numbered | designs | tradeoffs


@hookimpl
def swarmfit_suites() -> Offers:
    classic = tuple(f"f{number}" for number in range(1, len(CLASSIC) + 1))
    return {
        "classic": classic,
        "shifted": "swarmfit.problems.classic:shifted_suite",
        "engineering": ENGINEERING,
        "networks": "swarmfit.study.networks:networks_suite",
        "zdt": ZDT,
        "dtlz": DTLZ,
        "wfg": WFG,
        "pareto_constrained": PARETO_CONSTRAINED,
    }


@hookimpl
def swarmfit_networks() -> Offers:
    return {"mlp": "swarmfit.networks.mlp:MLP"}


@hookimpl
def swarmfit_models() -> Offers:
    return {
        "bp_regressor": "swarmfit.models.bp:BPRegressor",
        "bp_classifier": "swarmfit.models.bp:BPClassifier",
        "elm_regressor": "swarmfit.models.elm:ELMRegressor",
        "elm_classifier": "swarmfit.models.elm:ELMClassifier",
        "kelm_regressor": "swarmfit.models.elm:KELMRegressor",
        "kelm_classifier": "swarmfit.models.elm:KELMClassifier",
        "auto_forecaster": "swarmfit.forecast:AutoForecaster",
        "grey_forecaster": "swarmfit.forecast:GreyForecaster",
        "grey_bp_forecaster": "swarmfit.forecast:GreyBPForecaster",
        "lag_forecaster": "swarmfit.forecast:LagForecaster",
        "naive_forecaster": "swarmfit.forecast:NaiveForecaster",
        "panel_forecaster": "swarmfit.forecast:PanelForecaster",
        "table": "swarmfit.workflow.table_model:TableModel",
    }


@hookimpl
def swarmfit_kernels() -> Offers:
    return {"cpu": "swarmfit.networks.cpu_backend:CpuBackend"}


def offers(module: str, names: str) -> dict[str, object]:
    return {name: f"swarmfit.{module}:{name.upper().replace('-', '_')}" for name in names.split()}


@hookimpl
def swarmfit_trainers() -> Offers:
    return offers("networks.training", "gd gdm gdx rprop lm br lbfgs")


@hookimpl
def swarmfit_activations() -> Offers:
    return offers("networks.functions", "tanh logistic relu linear")


@hookimpl
def swarmfit_losses() -> Offers:
    return offers("networks.functions", "mse mae huber cross_entropy")


@hookimpl
def swarmfit_gram_functions() -> Offers:
    return offers("models.elm.gram", "rbf linear poly wavelet")


@hookimpl
def swarmfit_forecasters() -> Offers:
    names = "auto lag gm11 dgm verhulst gm1n gmc grey-bp grey-residual gnnm naive"
    return offers("forecast.choices", names)


@hookimpl
def swarmfit_variants() -> Offers:
    return (
        offers("optimizers.variants.starts", "tent logistic circle sobol halton latin")
        | offers("optimizers.variants.moves", "opposition levy cauchy gaussian de")
        | offers("optimizers.variants.schedules", "cosine power exponential")
        | offers("optimizers.variants.restart", "restart")
        | offers("optimizers.variants.polish", "polish")
    )
