MONEY = {"type": "decimal", "precision": 4, "scale": 2}
COLUMNS = {"area": "text", "year": "integer", "sold": MONEY}
CUBE = {"cube": {"dimensions": ["area", "year"], "measures": ["sold"]}}
HEADER = "area,year,sold\n"


def test_sums_each_group_at_its_first_row(transformed):
    result = transformed(HEADER + "b,1,0.1\na,1,\n,1,4\nb,1,0.2\nb,2,1\n,1,\n", COLUMNS, CUBE)
    assert (result["area"], result["sold"]) == (
        ["b", "a", None, "b"],
        ["0.30", None, "4.00", "1.00"],
    )
    assert (result.rows.row.tolist(), result.counts) == ([2, 3, 4, 6], (6, 0, 0))
    assert result.notices == ["Summed 6 rows of t into 4."]


def test_a_rejected_row_takes_its_group_with_it(transformed):
    result = transformed(HEADER + "a,1,1\nb,1,2\na,1,lots\n", COLUMNS, CUBE)
    assert result["area"] == ["b"]
    assert result.errors == [
        "Row 2: left out, because its sum would be short of a row that has an error. Mend Row 4.",
        'C4 (sold): found "lots", expected a number.',
    ]


def test_an_unreadable_dimension_spoils_each_group_that_it_could_be_in(transformed):
    result = transformed(HEADER + "a,1,1\na,2,2\nb,1,3\na,last,4\n", COLUMNS, CUBE)
    assert (result["area"], result["sold"]) == (["b"], ["3.00"])


def test_a_rejected_row_whose_dimension_was_to_be_filled_still_spoils_its_group(transformed):
    fill = {"impute": {"method": "previous", "columns": ["area"]}}
    result = transformed(HEADER + "a,1,1\n,1,lots\nb,2,3\n", COLUMNS, fill, CUBE)
    assert result["area"] == ["b"]


def test_a_sum_that_does_not_fit_is_rejected(transformed):
    result = transformed(HEADER + "a,1,60\na,1,40\nb,1,1\n", COLUMNS, CUBE)
    assert result["area"] == ["b"]
    assert result.errors[0].startswith('C2 (sold): found "100", expected at most 2 digits before')


def test_integers_do_not_wrap_round(transformed):
    file = HEADER + "a,1,9223372036854775807\n" * 2
    assert transformed(file, {**COLUMNS, "sold": "integer"}, CUBE).counts == (2, 1, 0)


def test_sums_floats_and_durations_over_the_whole_table(transformed):
    step = {"cube": {"measures": ["km", "took"]}}
    result = transformed("km,took\n1.5,20:00\n2,5:30\n", {"km": "float", "took": "duration"}, step)
    assert (result["km"], result["took"]) == (["3.5"], ["25:30:00"])


def test_another_column_keeps_only_a_value_that_its_group_shares(transformed):
    file = "area,year,sold,rep\na,1,1,Ann\na,1,1,Ann\nb,1,1,Bo\nb,1,1,Cy\n"
    result = transformed(file, {**COLUMNS, "rep": "text"}, CUBE)
    assert result["rep"] == ["Ann", None]
    assert result.notices[0] == "rep is empty in 1 summed row: its values differed."


def test_no_rows_make_no_sums(transformed):
    result = transformed(HEADER + "a,1,1\n", COLUMNS, {"filter": {"where": "year = 2"}}, CUBE)
    assert (result["sold"], result.counts) == ([], (1, 0, 1))


def test_refuses_what_cannot_be_summed(refusal):
    assert "cannot be summed" in refusal(COLUMNS, {"cube": {"measures": ["area"]}})
    assert 'Did you mean "sold"?' in refusal(COLUMNS, {"cube": {"measures": ["sould"]}})
    assert "twice" in refusal(COLUMNS, {"cube": {"dimensions": ["sold"], "measures": ["sold"]}})
