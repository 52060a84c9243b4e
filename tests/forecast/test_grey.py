"""The figures are textbook examples (Liu et al.; Si and Sun; Tien), worked to full precision."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import swarmfit as sf
from swarmfit.forecast import ForecastWarning, gnnm_response, level_ratio_test

LIU = [2.874, 3.278, 3.337, 3.390, 3.679]
NOISE = [71.1, 72.4, 72.4, 72.1, 71.4, 72.0, 71.6]
WASTE = [174, 179, 183, 189, 207, 234, 220.5, 256, 270, 285]
DOUBLING = [1, 2, 4, 8, 16]
DEATHS = "4.93 5.33 5.87 6.35 6.63 7.15 7.37 7.39 7.81 8.35 9.39 10.59 10.94 10.44"
PULSE = "4.93 2.33 3.87 4.35 6.63 7.15 5.37 6.39 7.81 8.35"
PAIR = [2.874, 3.278, 3.307, 3.390, 3.679], [7.04, 7.645, 8.075, 8.53, 8.774]
STEEL = [897, 897, 890, 876, 848], [514, 495, 444, 401, 352, 293, 269, 235]

PAIR_GM, PAIR_GMC = "2.227297238 0.906681076", "1.225021996 0.517127668 3.169475826"
STEEL_GM, STEEL_GMC = "1.005110355 2.184795596", "0.150607982 0.275339962 889.561251309"
EXAMPLES = [
    ("gm11", None, (LIU, None), "-0.037204382 3.065363313",
     "2.874 3.232039 3.354550 3.481704 3.613679 3.750656 3.892825"),
    ("dgm", None, (LIU, None), "1.037771265 3.124552227",
     "2.874 3.233107 3.355225 3.481956 3.613474 3.749960 3.891601"),
    ("gm11", None, (NOISE, None), "0.002343786 72.657269604",
     "71.1 72.405741 72.236237 72.067129 71.898416 71.730099 71.562176 71.394646 71.227508"),
    ("gm11", None, (DOUBLING, None), "-0.666666667 0.666666667",
     "1 1.895468 3.691868 7.190776 14.005720"),
    ("dgm", None, (DOUBLING, None), "2 1", "1 2 4 8 16 32 64"),
    ("verhulst", None, (DEATHS.split(), None), "-0.128039331 -0.008943648927",
     "4.93 5.351687 5.787203 6.233517 6.687264 7.144844 7.602531 8.056600 8.503439 8.939668 "
     "9.362231 9.768479 10.156215 10.523728 10.869791 11.193645"),
    ("verhulst", "accumulated", (PULSE.split(), None), "-0.357626677 -0.004103719537",
     "4.93 1.952177 2.635709 3.481640 4.468640 5.528334 6.536384 7.326754 7.737430 7.673378 "
     "7.149904 6.285386"),
    ("gm1n", "response", PAIR, PAIR_GM, "2.874 2.769260 3.547512 3.534299 3.582239"),
    ("gm1n", None, PAIR, PAIR_GM, "2.874 3.270818 3.288023 3.482277 3.576500"),
    ("gmc", None, PAIR, PAIR_GMC, "2.874 4.352220 3.947037 3.978321 4.085159"),
    ("gmc", "midpoint", PAIR, PAIR_GMC, "2.874 2.732570 3.005674 3.209921 3.367876"),
    ("gm1n", "response", STEEL, STEEL_GM,
     "897 821.817298 1136.619540 1020.968849 848.795919 677.056915 602.200461 518.169925"),
    ("gm1n", None, STEEL, STEEL_GM,
     "897 867.106105 932.669035 891.850387 807.088102 693.237042 620.647552 547.177827"),
    ("gmc", None, STEEL, STEEL_GMC,
     "897 901.737708 895.405286 877.998919 851.188268 814.200963 772.094088 728.351495"),
    ("gmc", "midpoint", STEEL, STEEL_GMC,
     "897 894.081752 888.970477 872.571577 846.718599 810.690430 769.101806 725.922253"),
]  # fmt: skip


def close(values, text):
    assert_allclose(values, np.array(text.split(), float), rtol=0, atol=1e-6)


@pytest.mark.filterwarnings("ignore::swarmfit.forecast.ForecastWarning")
@pytest.mark.parametrize(("kind", "variant", "data", "coefficients", "curve"), EXAMPLES)
def test_textbook_examples(kind, variant, data, coefficients, curve):
    (y, x), steps = data, len(curve.split()) - len(data[0])
    model = sf.GreyForecaster(kind, variant=variant).fit(y, x and x[: len(y)])
    close(np.hstack(list(model.coefficients_.values())), coefficients)
    ahead = model.predict(steps, x and x[len(y) :]) if steps else []
    close(np.r_[model.fitted_values_, ahead], curve)


def test_grades_and_level_ratios():
    liu, noise, waste = (sf.GreyForecaster().fit(y) for y in (LIU, NOISE, WASTE))
    close(list(vars(liu.grades_).values()), "0.212472 1 1 1.602170")
    close(list(vars(noise.grades_).values()), "0.480740 0.857143 2 0.234244")
    ratios = liu.level_ratios_
    close(ratios.ratios, "0.876754 0.982319 0.984366 0.921446")
    close([ratios.low, ratios.high, ratios.passed], "0.716531 1.395612 1")
    close(list(waste.coefficients_.values()), "-0.062398499 156.616174711")
    close(waste.fitted_values_[[1, 9]], "172.808956 284.682543")
    close([*waste.predict(2), waste.grades_.C, waste.grades_.P], "303.012232 322.522104 0.186967 1")


def test_verhulst_reaches_its_ceiling():
    close(sf.GreyForecaster("verhulst").fit(DEATHS.split()).predict(300)[-1:], "14.316230")


def test_gnnm_response():
    close(gnnm_response(0.4, [1.75, 2.5], 0.8, [1.5, 2.0], [1, 2, 3]), "0.8 1.793161 2.458896")


def test_accumulation_and_its_inverse():
    assert sf.accumulate([[1, 2], [3, 4]]).tolist() == [[1, 2], [4, 6]]
    assert_allclose(sf.inverse_accumulate(sf.accumulate(LIU)), LIU)


def test_a_failed_ratio_test_names_the_least_shift_that_passes():
    with pytest.warns(ForecastWarning) as caught:
        shift = sf.GreyForecaster().fit(DOUBLING).level_ratios_.shift
    assert f"A shift above {shift:.6g}" in str(caught[0].message)
    assert not level_ratio_test(np.add(DOUBLING, shift - 0.01)).passed
    shifted = sf.GreyForecaster(shift=shift + 0.01).fit(DOUBLING)
    plain = sf.GreyForecaster().fit(np.add(DOUBLING, shift + 0.01))
    assert_allclose(shifted.predict(2), plain.predict(2) - shift - 0.01)


def test_a_rolling_window_fits_again_on_its_own_forecasts():
    values = WASTE[-5:]
    for _ in range(3):
        values.append(sf.GreyForecaster().fit(values[-5:]).predict(1)[0])
    assert_allclose(sf.GreyForecaster(window=5, rolling=True).fit(WASTE).predict(3), values[5:])


def test_damping_shortens_each_change():
    plain, damped = (sf.GreyForecaster(damping=d).fit(WASTE).predict(3) for d in (1, 0.5))
    assert_allclose(np.diff(damped), np.diff(plain) * [0.25, 0.125])


@pytest.mark.parametrize("kind", ["gm11", "dgm", "verhulst"])
def test_a_constant_series_goes_on(kind):
    model = sf.GreyForecaster(kind).fit([6] * 5)
    assert_allclose(model.predict(3), 6)
    assert model.grades_.grade is None


def test_zeros_give_finite_values_and_no_percentage():
    with pytest.warns(ForecastWarning):
        model = sf.GreyForecaster().fit([0, 0, 2, 0, 3])
    assert np.isfinite(model.predict(3)).all()
    assert model.grades_.mape is None
    scores = sf.backtest(sf.GreyForecaster(), [0, 0, 2, 0, 3, 0, 0], horizon=1).scores()
    assert scores["mape"] is None
    assert np.isfinite(scores["smape"])


def test_an_empty_cell_is_named():
    table = pd.DataFrame({"y": STEEL[0], "hardness": [5, 4, None, 3, 2]}, range(2001, 2006))
    with pytest.raises(ValueError, match="'hardness' is empty at 2003"):
        sf.GreyForecaster("gmc").fit(table["y"], table[["hardness"]])
    with pytest.raises(ValueError, match="'y' is empty at index 2"):
        sf.GreyForecaster().fit([1, 2, np.nan, 3, 4])


def test_twin_drivers_are_named_as_ill_conditioned():
    x = np.linspace(3, 5, 10) ** 2
    with pytest.warns(ForecastWarning) as caught:
        sf.GreyForecaster("gm1n").fit(WASTE, np.c_[x, x + 1e-6 * np.sin(x)])
    assert "ill-conditioned" in str(caught[-1].message)


def test_an_explosive_gm1n_is_named():
    times = np.arange(12)
    with pytest.warns(ForecastWarning, match="errors grow"):
        sf.GreyForecaster("gm1n").fit(50 + 2 * times, 9 + times + times % 2)


def test_a_horizon_beyond_the_drivers_says_how_many_rows_it_needs():
    model = sf.GreyForecaster("gmc").fit(STEEL[0], STEEL[1][:5])
    with pytest.raises(ValueError, match=r"needs 5 rows .* has only 3"):
        model.predict(5, STEEL[1][5:])
    longer = model.predict(5, STEEL[1][5:], forecast_drivers=True)
    assert_allclose(longer[:3], model.predict(3, STEEL[1][5:]))


@pytest.mark.parametrize(
    ("model", "y", "X", "message"),
    [
        (sf.GreyForecaster(), [1, 2, 3], None, "at least 4 values"),
        (sf.GreyForecaster(), [1, -2, 3, 4], None, "a shift of 2"),
        (sf.GreyForecaster(), LIU, LIU, "takes no drivers"),
        (sf.GreyForecaster("gm1n"), LIU, None, "needs drivers"),
        (sf.GreyForecaster("gm12"), LIU, None, "Did you mean"),
        (sf.GreyForecaster("gmc", variant="levels"), LIU, LIU, "trapezoid, midpoint"),
        (sf.GreyBPForecaster("gnnm"), LIU, None, "needs drivers"),
    ],
)
def test_refusals(model, y, X, message):
    with pytest.raises(ValueError, match=message):
        model.fit(y, X)


@pytest.mark.parametrize("optimizer", ["hho", "gwo", "cmaes"])
def test_gnnm_finds_the_curve_that_made_the_data(optimizer):
    X = np.random.default_rng(0).uniform(1, 2, (24, 2))
    y = sf.inverse_accumulate(gnnm_response(0.6, [1.5, 0.8], 1.7, X.cumsum(0), np.arange(1, 25)))
    model = sf.GreyBPForecaster("gnnm", optimizer=optimizer, random_state=0).fit(y[:20], X[:20])
    assert_allclose(model.predict(4, X[20:]), y[20:], rtol=0.05)


def test_networks_correct_what_the_grey_model_misses():
    times = np.arange(36)
    wave = np.cos(times * np.pi / 2)
    y = 100 * 1.02**times + 2 * wave

    def error(model, X=None):
        model.fit(y[:32], None if X is None else X[:32])
        return np.abs(model.predict(4, None if X is None else X[32:]) - y[32:]).mean()

    assert error(sf.GreyBPForecaster("residual", random_state=0)) < error(sf.GreyForecaster()) / 3
    y = 100 * 1.001**times + 2 * wave
    joined = sf.GreyBPForecaster(grey=["gm11", "dgm"], random_state=0)
    assert error(joined, wave) < error(sf.GreyForecaster()) / 3
