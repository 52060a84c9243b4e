import shutil
import subprocess
from importlib import import_module

import numpy as np
import openpyxl
import pandas as pd
import pytest

import swarmfit as sf


def sheet_rows(path, sheet="Predict"):
    return list(openpyxl.load_workbook(path, data_only=True)[sheet].values)


def results(model, rows):
    """The predictions and the probabilities in rows of the sheet Predict."""
    cells = np.array([row[model.n_features_in_ :] for row in rows], object)
    if hasattr(model, "classes_"):
        return cells[:, 0], cells[:, 1 : 1 + len(model.classes_)].astype(float)
    return cells[:, : len(model.intercepts_[-1])], None


def type_rows(path, rows):
    """As a user would. Saving drops the stored values, so every formula must be calculated."""
    book = openpyxl.load_workbook(path)
    for place, row in enumerate(rows, start=2):
        for column, value in enumerate(row, start=1):
            cell = book["Predict"].cell(place, column)
            cell.value = None if pd.isna(value) else value
            if isinstance(value, str):
                cell.data_type = "s"
    book.save(path)


@pytest.fixture(scope="module")
def calculated(cases, tmp_path_factory):
    """A folder of every case's workbook, filled in and calculated by one run of LibreOffice."""
    if (program := shutil.which("soffice")) is None:
        pytest.skip("LibreOffice is not installed")
    folder = tmp_path_factory.mktemp("workbooks")
    typed = {name: (case.model, case.rows.to_numpy().tolist()) for name, case in cases.items()}
    typed["slips"] = cases["bp"].model, [[500, "abc", 500], [500, None, 500]]
    typed["unknown"] = cases["table_bp"].model, [cases["table_bp"].with_unknown_category()]
    for name, (model, rows) in typed.items():
        sf.export(model, folder / f"{name}.xlsx")
        type_rows(folder / f"{name}.xlsx", rows)
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = [program, profile, "--headless", "--convert-to", "xlsx", "--outdir", "calculated"]
    files = [f"{name}.xlsx" for name in typed]
    subprocess.run([*command, *files], cwd=folder, capture_output=True, timeout=300, check=True)
    return folder / "calculated"


def test_libreoffice_reproduces_predict(cases, name, calculated):
    case, (_, *rows) = cases[name], sheet_rows(calculated / f"{name}.xlsx")
    case.check(*results(case.model, rows[: len(case.rows)]))
    assert not any(cell for row in rows[len(case.rows) :] for cell in row)


def test_a_word_or_a_gap_gives_an_error_and_not_a_number(calculated):
    sheet = openpyxl.load_workbook(calculated / "slips.xlsx", data_only=True)["Predict"]
    assert [sheet["D2"].value, sheet["D3"].value] == ["#VALUE!", "#N/A"]


def test_an_unknown_category_gives_an_error_and_not_a_number(calculated):
    assert sheet_rows(calculated / "unknown.xlsx")[1][8:10] == ("#N/A", "#N/A")


def test_typed_codes_stay_text(cases, tmp_path):
    sf.export(cases["table_bp"].model, tmp_path / "network.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "network.xlsx")["Predict"]
    assert [sheet[cell].number_format for cell in ("A5", "E5")] == ["General", "@"]


@pytest.mark.parametrize("name", ["table_bp", "table_classes", "table_elm", "table_threshold"])
def test_the_example_is_right_before_any_calculation(cases, name, tmp_path):
    model = cases[name].model
    sf.export(model, tmp_path / "network.xlsx")
    row = sheet_rows(tmp_path / "network.xlsx")[1]
    predicted, probabilities = results(model, [row])
    example = [row[: model.n_features_in_]]
    if probabilities is None:
        assert predicted.astype(float) == pytest.approx(model.predict(example))
    else:
        assert predicted.tolist() == model.predict(example).tolist()
        assert probabilities == pytest.approx(model.predict_proba(example))


def test_names_and_labels_stay_text(cases, tmp_path):
    case, path = cases["table_classes"], tmp_path / "network.xlsx"
    sf.export(case.model, path)
    assert sheet_rows(path)[0][: case.rows.shape[1]] == tuple(case.rows)
    assert [row[0] for row in sheet_rows(path, "Classes")[1:]] == list(case.model.classes_)
    formulas = [
        (sheet.title, cell.row > 1, cell.value.startswith("=IF(COUNTA("))
        for sheet in openpyxl.load_workbook(path)
        for row in sheet.iter_rows()
        for cell in row
        if cell.data_type == "f"
    ]
    assert set(formulas) == {("Predict", True, True)}


def test_a_network_wider_than_a_sheet_is_refused(cases, tmp_path, monkeypatch):
    monkeypatch.setattr(import_module("swarmfit.export.workbook"), "SHEET_COLUMNS", 20)
    with pytest.raises(ValueError, match="needs 40 columns"):
        sf.export(cases["elm"].model, tmp_path / "network.xlsx")
