import openpyxl
import pytest

MONEY = {"type": "decimal", "precision": 6, "scale": 2}


def impute(method):
    return {"impute": {"method": method, "columns": ["v"]}}


def file(cells):
    return "id,v\n" + "".join(f"{id},{cell}\n" for id, cell in enumerate(cells.split(",")))


@pytest.mark.parametrize(
    "method, column, cells, filler",
    [
        ("mean", MONEY, "0.1,0.2,", "0.15"),
        ("mean", {**MONEY, "round": True}, "1,0,1,", "0.67"),
        ("mean", "float", "1,2,", "1.5"),
        ("median", "integer", "9,1,2,", "2"),
        ("median", MONEY, "9,1,2,-3,", "1.50"),
        ("mode", "text", "b,a,a,b,c,", "b"),
        ("mode", "date", "2024-01-02,2024-01-01,2024-01-01,", "2024-01-01"),
    ],
)
def test_fills_and_counts(transformed, method, column, cells, filler):
    result = transformed(file(cells), {"id": "integer", "v": column}, impute(method))
    assert result["v"][-1] == filler
    assert result.notices == [f"v: filled 1 empty cell with the {method}, {filler}."]


def test_a_mean_that_does_not_fit_rejects_only_the_empty_cells(transformed):
    result = transformed(file("1,2,"), {"id": "integer", "v": "integer"}, impute("mean"))
    assert (result["v"], result.rows.is_faulty("v").tolist()) == (["1", "2"], [False, False, True])
    assert result.errors == [
        'B4 (v): found "1.5", expected a whole number. It is the result of filling by mean.'
    ]


def test_a_mean_of_amounts_is_rounded_to_the_scale(transformed):
    money = {"type": "decimal", "precision": 9, "scale": 2}
    result = transformed(file("1,2,2,"), {"id": "integer", "v": money}, impute("mean"))
    assert (result["v"][-1], result.notices) == (
        "1.67",
        ["v: filled 1 empty cell with the mean, 1.67."],
    )


def test_rejected_rows_neither_count_nor_are_filled(transformed):
    columns = {"id": "integer", "v": "integer"}
    result = transformed("id,v\n1,2\nx,100\ny,\n4,bad\n5,\n", columns, impute("mean"))
    assert result.rows["v"].to_pylist() == [2, 100, None, None, 2]


def test_nothing_to_fill_from(transformed):
    result = transformed(file(","), {"id": "integer", "v": "integer"}, impute("median"))
    assert result["v"] == [None, None]
    assert result.notices == ["v: filled 0 empty cells with the median; 2 could not be filled."]


def test_previous_never_reaches_past_the_cell_above(transformed):
    text = "id,v\n1,\n2,5\n3,\nx,6\n5,\n6,bad\n7,\n8,9\n"
    result = transformed(text, {"id": "integer", "v": "integer"}, impute("previous"))
    assert (result["id"], result["v"]) == (list("12358"), [None, "5", "5", "6", "9"])
    assert result.errors[-1].startswith("B8 (v): found an empty cell, expected a value, since")


def test_previous_stays_on_its_sheet(tmp_path, transformed):
    book = openpyxl.Workbook()
    for sheet, cells in {book.active: [7, None], book.create_sheet(): [None, 8]}.items():
        for row in [("id", "v"), *enumerate(cells)]:
            sheet.append(row)
    book.save(tmp_path / "two.xlsx")
    columns = {"id": "integer", "v": "integer"}
    result = transformed(tmp_path / "two.xlsx", columns, impute("previous"), sheets={"match": "*"})
    assert result["v"] == ["7", "7", None, "8"]


def test_refuses_a_mean_of_text(refusal):
    message = '"v" is no number column; fill it by mode or previous.'
    assert refusal({"v": "text"}, impute("mean")) == message
