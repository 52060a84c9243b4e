import json
import runpy
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from scipy.io import loadmat, savemat
from scipy.special import expit, softmax

import swarmfit as sf
from swarmfit.workflow.columns.cells import as_known


def exported_module(model, folder):
    sf.export(model, folder / "network.py")
    return runpy.run_path(str(folder / "network.py"))


def test_python_reproduces_predict(cases, name, tmp_path):
    case = cases[name]
    module = exported_module(case.model, tmp_path)
    forms = [case.rows, case.rows.to_numpy(), case.rows.to_numpy().tolist()]
    if name.startswith("table"):
        forms += [case.rows.iloc[:, ::-1], case.rows.convert_dtypes().to_dict("list")]
    for rows in forms:
        case.check(module["predict"](rows), module.get("predict_proba", len)(rows))
    assert module["predict"](case.rows).shape == case.model.predict(case.rows).shape


def test_python_needs_only_numpy(cases, tmp_path, run_python):
    sf.export(cases["bp"].model, tmp_path / "network.py")
    code = "import network, sys; print(network.predict([500, 510, 490])[0], *sys.modules)"
    value, *modules = run_python(code).split()
    assert float(value) == pytest.approx(cases["bp"].model.predict([[500, 510, 490]])[0])
    assert not {"swarmfit", "pandas", "scipy"} & set(modules)


@pytest.mark.parametrize(
    ("rows", "message"),
    [([[1, 2]], "rows of 3 inputs"), ([[1, None, 3]], "'x2' needs"), ({"x1": [1]}, "lacks")],
)
def test_python_names_unusable_rows(cases, tmp_path, rows, message):
    with pytest.raises(ValueError, match=message):
        exported_module(cases["bp"].model, tmp_path)["predict"](rows)


def test_python_refuses_an_unknown_category(cases, tmp_path):
    case = cases["table_bp"]
    with pytest.raises(ValueError, match="holds 'West', which is none of"):
        exported_module(case.model, tmp_path)["predict"](case.with_unknown_category())


def test_json_holds_all_that_predicting_needs(cases, name, tmp_path):
    case = cases[name]
    sf.export(case.model, tmp_path / "network.json")
    network, columns = json.loads((tmp_path / "network.json").read_text()), []
    for (_, cells), each in zip(case.rows.items(), network["inputs"], strict=True):
        if each["categories"]:
            labels = as_known(cells, each["categories"]).fillna("")
            is_average = ~labels.isin(each["categories"])
            pairs = zip(each["categories"], each["shares"], strict=True)
            columns += [np.where(is_average, share, labels == label) for label, share in pairs]
        else:
            columns.append(cells if each["fill"] is None else cells.fillna(each["fill"]))
            columns += [cells.isna()] * each["has_indicator"]
    values = np.array(columns, float).T
    functions = {"tanh": np.tanh, "logistic": expit, "relu": lambda x: x * (x > 0), "exp": np.exp}
    for layer in network["layers"]:
        values = values @ layer["weights"] + layer["biases"]
        values = (
            values if layer["activation"] == "linear" else functions[layer["activation"]](values)
        )
    if not network["classes"]:
        case.check(values)
        return
    best = values.argmax(axis=1)
    if curve := network["calibration"]:
        values = curve["power"] * np.log(np.logaddexp(0, curve["sharpness"] * (values + 1) / 2))
    if decision := network["decision"]:
        values = values + decision["offsets"]
        best = (softmax(values, axis=1) * decision["weights"]).argmax(axis=1)
    case.check([network["classes"][place] for place in best], softmax(values, axis=1))


@pytest.mark.parametrize("name", ["table_threshold", "table_tuned", "table_balanced"])
def test_the_cases_with_a_decision_differ_from_their_networks(cases, name):
    model, rows = cases[name].model, cases[name].rows
    assert any(model.predict(rows) != model.estimator_.predict(model.encoding_.transform(rows)))


def as_cell(value):
    """Text as its bytes, which reach Octave whatever its version does with encodings."""
    value = np.nan if value is None else value
    value = float(value) if isinstance(value, int) else value
    return np.frombuffer(value.encode(), np.uint8) if isinstance(value, str) else value


@pytest.fixture(scope="module")
def octave(cases, tmp_path_factory):
    """Every case's answers, from one run of Octave."""
    if (program := shutil.which("octave-cli") or shutil.which("octave")) is None:
        pytest.skip("Octave is not installed")
    folder, lines = tmp_path_factory.mktemp("octave"), []
    for name, case in cases.items():
        sf.export(case.model, folder / f"{name}.m")
        is_table = name.startswith("table")
        rows = case.rows.astype(object).map(as_cell) if is_table else case.rows
        savemat(folder / f"{name}_in.mat", {"X": rows.to_numpy()})
        outputs = "[y, p]" if hasattr(case.model, "classes_") else "y"
        lines += [
            f"load {name}_in.mat; p = [];",
            "if iscell(X), text = cellfun(@isinteger, X);",
            "X(text) = cellfun(@char, X(text), 'UniformOutput', false); end",
            "if iscell(X), X(1:2, 4) = {true; false}; end",  # SciPy stores them as numbers.
            f"{outputs} = {name}(X);",
            "if iscell(y), y = cellfun(@uint8, y, 'UniformOutput', false); end",
            f"save('-v6', '{name}_out.mat', 'y', 'p');",
        ]
    unknown = "table_bp({500, 'West', 500, true, [], 10, 500, 500})"
    for call in ("bp([1 2])", "bp([1 NaN 3])", "bp({1, 'abc', 3})", unknown):
        lines.append(f"try, {call}; catch fault, disp(fault.message); end")
    (folder / "run_all.m").write_text("\n".join(lines))
    finished = subprocess.run(
        [program, "--norc", "--no-history", "--quiet", "run_all.m"],
        cwd=folder,
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
    assert finished.returncode == 0, finished.stderr
    assert "warning" not in finished.stderr
    return folder, finished.stdout


def test_octave_reproduces_predict(cases, name, octave):
    answers = loadmat(octave[0] / f"{name}_out.mat")
    y = answers["y"]
    assert len(y) == len(cases[name].rows)
    labels = pd.Series(y[:, 0]).map(lambda text: bytes(text).decode()) if y.dtype == object else y
    cases[name].check(labels, answers["p"])


def test_octave_names_unusable_rows(octave):
    width, empty, word, unknown = octave[1].splitlines()
    assert "3 inputs" in width
    assert "Row 1" in empty
    assert '"abc"' in word
    assert 'column 2 of X holds "West"' in unknown


@pytest.mark.parametrize("stem", ["my-model", "2nd", "模型", "end", "size", "tanh", "cell_number"])
def test_a_name_that_matlab_cannot_call_is_refused(cases, tmp_path, stem):
    with pytest.raises(ValueError, match="Name the file"):
        sf.export(cases["table_bp"].model, tmp_path / f"{stem}.m")
    assert not list(tmp_path.iterdir())
