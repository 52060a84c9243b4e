"""Arrays of every layout and type, given to the public calls. None may crash the interpreter."""

import copy
import tempfile
import warnings

import numpy as np
import pytest
from scipy.optimize import LinearConstraint, NonlinearConstraint
from sklearn.linear_model import Ridge

import swarmfit as sf
from swarmfit.compiled.random import new_stream


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def unaligned(array):
    moved = np.ndarray(array.shape, array.dtype, np.zeros(array.nbytes + 1, np.uint8).data, 1)
    moved[...] = array
    return moved


def mapped(array):
    with tempfile.TemporaryFile() as file:
        array.tofile(file)
        return np.memmap(file, array.dtype, "r", shape=array.shape)


# These keep the numbers, so they must not change the answer.
LAYOUTS = {
    "fortran": np.asfortranarray,
    "reversed": lambda array: np.flip(np.flip(array).copy()),
    "strided": lambda array: np.repeat(array, 2, axis=-1)[..., ::2],
    "read-only": read_only,
    "unaligned": unaligned,
    "memmap": mapped,
    "swapped": lambda array: array.astype(array.dtype.newbyteorder()),
    "masked": np.ma.array,
    "object": lambda array: array.astype(object),
    "float16": lambda array: array.astype(np.float16),
    "longdouble": lambda array: array.astype(np.longdouble),
}
MISFITS = {
    "empty": lambda array: array[:0],
    "no columns": lambda array: array[..., :0],
    "0-d": lambda array: np.array(1.0),
    "narrow": lambda array: array[..., :-1].copy(),
    "wide": lambda array: np.concatenate([array] * 50, axis=-1),
    "tall": lambda array: np.vstack([array] * 50),
    "deep": lambda array: np.stack([array] * 3)[np.newaxis],
    "broadcast": lambda array: np.broadcast_to(0.5, array.shape),
    "all masked": lambda array: np.ma.array(array, mask=True),
    "nan": lambda array: array * np.nan,
    "int8": lambda array: array.astype(np.int8),
    "bool": lambda array: array > 0,
    "complex": lambda array: array + 1j,
    "text": lambda array: np.full(array.shape, "one"),
    "records": lambda array: np.zeros(array.shape, "f8, i1"),
}
REFUSALS = ValueError, TypeError, np.exceptions.ComplexWarning  # SciPy raises the last.

# Sixteenths, which every float type holds exactly.
X = np.random.default_rng(0).integers(1, 32, (20, 2)) / 16
Y, SERIES, WEIGHTS = X[:, 0] - X[:, 1], np.arange(20.0, 40.0), X.reshape(4, 10)[:, :9].copy()
BOX, RUN = [(0, 2)] * 2, {"method": "random", "max_evals": 8, "seed": 0}
TUNING = {"optimizer": "random", "max_evals": 2, "cv": 2, "random_state": 0}
NETWORK = {"hidden": 2, "optimizer": None, "trainer": "gd", "epochs": 2, "random_state": 0}


def sixteenths(x):
    return np.round(16 * x) / 16


def tell(values, constraints=None):
    search = sf.Search(BOX, options={"pop_size": len(Y)}, **RUN | {"max_evals": len(Y)})
    search.ask()
    search.tell(values, constraints)
    return search.result().x


def table_rows(rows):
    return sf.TableModel(sf.KELMRegressor(C=9, kernel_params=1)).fit(rows, Y).predict(rows)


# Each passes one of its arrays through `f`.
CALLS = {
    "problem": lambda f: sf.get_problem("sphere", 2)(f(X)),
    "problem at a point": lambda f: sf.get_problem("sphere", 2)(f(X[0])),
    "design": lambda f: sf.get_problem("three_bar_truss").constraints(f(X)),
    "offset": lambda f: sf.CompiledProblem(first, [(0, 1)], "first", offset=f(Y[:1]))([1]),
    "fitness": lambda f: sf.NetworkFitness(X, Y, 2)(f(WEIGHTS)),
    "fitness X": lambda f: sf.NetworkFitness(f(X), Y, 2)(WEIGHTS),
    "fitness y": lambda f: sf.NetworkFitness(X, f(Y), 2)(WEIGHTS),
    "fitness weights": lambda f: sf.NetworkFitness(X, Y, 2, sample_weight=f(SERIES))(WEIGHTS),
    "bounds": lambda f: sf.minimize(np.sum, f(np.array(BOX, float)), **RUN).x,
    "x0": lambda f: sf.minimize(np.sum, BOX, x0=f(X[:2]), **RUN).x,
    "value": lambda f: sf.minimize(lambda x: f(sixteenths(x[:1])), BOX, **RUN).x,
    "values": lambda f: (
        sf.maximize(lambda x: f(sixteenths(x[:, 0])), BOX, vectorized=True, **RUN).x
    ),
    "constraint": lambda f: (
        sf.minimize(np.sum, BOX, constraints=lambda x: f(1 - sixteenths(x)), **RUN).x
    ),
    "constraint rows": lambda f: (
        sf.minimize(
            lambda x: x[:, 0], BOX, constraints=lambda x: f(sixteenths(x)), vectorized=True, **RUN
        ).x
    ),
    "constraint limits": lambda f: (
        sf.minimize(np.sum, BOX, constraints=NonlinearConstraint(abs, f(X[0]), 9), **RUN).fun
    ),
    "constraint matrix": lambda f: (
        sf.minimize(np.sum, BOX, constraints=LinearConstraint(f(X[:2]), 2), **RUN).x
    ),
    "tell": lambda f: tell(f(Y)),
    "tell constraints": lambda f: tell(Y, f(X)),
    "BP X": lambda f: sf.BPRegressor(**NETWORK).fit(f(X), Y).predict(f(X)),
    "BP y": lambda f: sf.BPRegressor(**NETWORK).fit(X, f(X), f(SERIES)).predict(X),
    "BP predict": lambda f: sf.BPClassifier(**NETWORK).fit(X, Y > 0).predict_proba(f(X)),
    "ELM": lambda f: sf.ELMRegressor(3, C=9, random_state=0).fit(f(X), f(Y)).predict(f(X)),
    "KELM": lambda f: sf.KELMClassifier(C=9, kernel_params=1).fit(f(X), Y > 0).predict(f(X)),
    "search": lambda f: (
        sf.SwarmSearchCV(Ridge(), {"alpha": sf.Real(1, 2)}, **TUNING).fit(f(X), f(Y)).best_score_
    ),
    "selector": lambda f: sf.SwarmFeatureSelector(Ridge(), **TUNING).fit(f(X), f(Y)).get_support(),
    "table": lambda f: table_rows(f(X)),
    "auto forecast": lambda f: sf.AutoForecaster().fit(f(SERIES[:5])).predict(2),
    "grey": lambda f: sf.GreyForecaster("gm1n").fit(f(SERIES), f(X)).predict(2, f(X)),
    "lag": lambda f: (
        sf.LagForecaster(sf.BPRegressor(**NETWORK), 1).fit(SERIES).update(f(SERIES)).predict(2)
    ),
    "backtest": lambda f: sf.backtest(sf.NaiveForecaster(), f(SERIES), horizon=1).predicted,
    "accumulate": lambda f: sf.inverse_accumulate(f(sf.accumulate(f(X)))),
}


@sf.kernel
def first(x):
    return x[0]


@pytest.fixture(autouse=True)
def quiet():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


def outcome(call, *arguments):
    try:
        return call(*arguments)
    except REFUSALS as error:
        return error


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_the_layout_of_an_array_changes_nothing(call):
    expected = call(np.array)
    for name, layout in LAYOUTS.items():
        np.testing.assert_allclose(call(layout), expected, rtol=1e-4, err_msg=name)


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_an_array_that_does_not_fit_is_used_or_refused(call):
    outcomes = {name: outcome(call, misfit) for name, misfit in MISFITS.items()}
    assert isinstance(outcomes["records"], REFUSALS)
    assert isinstance(outcomes["text"], REFUSALS) or call is CALLS["table"]


@pytest.mark.parametrize("name", [*LAYOUTS, *MISFITS])
@pytest.mark.parametrize(
    "make", [lambda: sf.get_problem("sphere", 9), lambda: sf.NetworkFitness(X, Y, 2)]
)
def test_evaluate_takes_only_what_its_kernel_can(make, name):
    problem, change = make(), (LAYOUTS | MISFITS)[name]
    for points, outcomes in (change(WEIGHTS), np.ones((4, 1))), (WEIGHTS, change(np.ones((4, 1)))):
        if error := outcome(problem.evaluate, points, outcomes):
            assert str(error).startswith(("points", "outcomes"))
        else:
            np.testing.assert_array_equal(np.asarray(outcomes)[:, 0], problem(np.asarray(points)))


@pytest.mark.parametrize("name", ["dim", "space", "constraint_count"])
def test_a_compiled_problem_keeps_its_sizes(name):
    for problem in sf.get_problem("spring"), sf.NetworkFitness(X, Y, 2):
        with pytest.raises(AttributeError, match="is fixed"):
            setattr(problem, name, 1)


def test_a_subclass_may_add_to_evaluate():
    class Penalised(sf.NetworkFitness):
        def evaluate(self, points, outcomes):
            super().evaluate(points, outcomes)
            outcomes += 1

    assert Penalised(X, Y, 2)(WEIGHTS[0]) == sf.NetworkFitness(X, Y, 2)(WEIGHTS[0]) + 1


def test_a_masked_number_counts_as_nan():
    assert sf.minimize(lambda x: 1 + np.ma.sqrt(x[0] - 1), BOX, **RUN).fun >= 1
    with pytest.raises(ValueError, match="X has nan"):
        sf.NetworkFitness(np.ma.masked_greater(X, 1), Y)


def test_a_constraint_may_not_change_its_length_within_a_batch():
    lengths = iter(range(1, 999))
    for fun in np.sum, sf.get_problem("sphere", 2):
        with pytest.raises(ValueError, match="same number of values at every point"):
            sf.minimize(fun, BOX, constraints=lambda x: np.ones(next(lengths)), **RUN)


def test_a_constraint_may_not_change_its_length_between_batches():
    lengths = iter([500, 0, 3, 900])
    with pytest.raises(ValueError, match="same number of values at every point"):
        sf.minimize(
            lambda x: np.zeros(len(x)),
            BOX,
            options={"pop_size": 2},
            constraints=lambda x: np.ones((len(x), 1 + next(lengths))),
            vectorized=True,
            **RUN,
        )


@pytest.fixture(scope="module")
def fitted():
    return sf.BPRegressor(**NETWORK).fit(X[:, :1], Y)


@pytest.mark.parametrize("shape", [(0,), (500,), (5000, 1)])
def test_an_edited_scaling_cannot_reshape_the_rows(fitted, shape):
    model = copy.copy(fitted)
    model.input_scaling_ = type(model.input_scaling_)(np.zeros(shape), np.ones(shape))
    with pytest.raises(ValueError, match="the scaling"):
        model.predict([[1.0]])


@pytest.mark.parametrize(
    "edits",
    [
        {"weights_": np.zeros(3)},
        {"weights_": np.zeros((7, 1))},
        {"hidden_": (500,)},
        {"hidden_": (2, 2)},
        {"n_outputs_": 500},
        {"n_outputs_": 0, "weights_": np.zeros(4)},
        {"n_features_in_": 500},
        {"activations_": ("tanh",)},
    ],
    ids=", ".join,
)
def test_an_edited_network_is_refused(fitted, edits):
    vars(model := copy.copy(fitted)).update(edits)
    with pytest.raises(ValueError, match=r"fit|layers|outputs|features"):
        model.predict([[1.0]])


def test_coefs_are_a_copy(fitted):
    before = fitted.predict([[1.0]])
    fitted.coefs_[0][:] = fitted.intercepts_[0][:] = np.nan
    with pytest.raises(AttributeError):
        fitted.coefs_ = [np.zeros((500, 500))]
    assert fitted.predict([[1.0]]) == before


@pytest.mark.parametrize("fill", ["fill_uniform", "fill_normal", "fill_levy"])
def test_a_fill_stays_within_its_array(fill):
    fill, rng = getattr(sf, fill), new_stream(np.random.default_rng(0))
    for size in range(40):
        room = np.full(size + 2, np.inf)
        fill(rng, room[1:-1])
        assert list(np.isinf(room)) == [True, *[False] * size, True]
    for name in "reversed", "memmap", "swapped", "object", "float16":
        with pytest.raises((TypeError, NotImplementedError)):
            fill(rng, LAYOUTS[name](np.zeros(40)))


class Holder(sf.State):
    array: sf.Matrix


@pytest.mark.parametrize("name", ["fortran", "reversed", "read-only", "unaligned", "memmap"])
def test_a_state_holds_a_plain_copy_of_a_fixed_shape(name):
    holder = Holder(array=LAYOUTS[name](X))
    assert holder.array.flags.carray
    with pytest.raises(ValueError, match="broadcast"):
        holder.array = MISFITS["wide"](X)
    np.testing.assert_array_equal(holder.array, X)


@pytest.mark.parametrize("count", [0, 1, 7, 500])
def test_rank_gives_an_order_whatever_the_scores(count):
    scores, batch = sf.unscored(count), sf.Search(BOX, **RUN).run.batch
    scores["value"], scores["violation"] = np.resize([np.nan, 1, -np.inf, 1], count), 0
    assert sorted(sf.rank(batch, scores)) == list(range(count))


@pytest.mark.parametrize(
    "call",
    [
        lambda: sf.uniform(np.zeros(3)),
        lambda: sf.below(None, 3),
        lambda: sf.better(X, X, X),
        lambda: sf.gain(X, X, X),
        lambda: sf.rank(X, X),
        lambda: sf.block(X, 99, 99, 99),
        lambda: sf.copy(np.zeros(99), np.zeros(2)),
        lambda: sf.unscored(-1),
    ],
)
def test_a_kernels_helper_refuses_the_wrong_arrays(call):
    with pytest.raises((TypeError, NotImplementedError, ValueError)):
        call()
