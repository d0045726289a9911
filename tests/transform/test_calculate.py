import pytest

from etl_core.results.private_names import instants_of

MONEY = {"type": "decimal", "precision": 6, "scale": 2}
WIDE = {"type": "decimal", "precision": 38, "scale": 10}
COLUMNS = {"n": "integer", "price": MONEY, "rate": "float", "name": "text", "day": "date"}
FILE = "n,price,rate,name,day\n3,0.10,0.1,Ann,2024-02-28\n"


def assign(**expressions):
    return {"calculate": {"assign": expressions}}


def computed(column):
    return {**({"type": column} if isinstance(column, str) else column), "computed": True}


@pytest.mark.parametrize(
    "expression, column, result",
    [
        ("$price * $n", MONEY, "0.30"),
        ("price * n", "float", "0.3"),
        ("$rate * $n", MONEY, "0.30"),
        ("1 / $n * 3", "integer", "1"),
        ("-$n % 2", "integer", "1"),
        ("2 / $n", {**MONEY, "round": True}, "0.67"),
        ("-$price / 4", {**MONEY, "round": True}, "-0.03"),
        ("1e27 * $n + 1e-10", WIDE, "3000000000000000000000000000.0000000001"),
        ("9223372036854775804 + $n", "integer", "9223372036854775807"),
        ("min($n / 2 * 100, 85)", "integer", "85"),
        ("max($rate, 0)", "float", "0.1"),
        ("sum($n, $price)", MONEY, "3.10"),
        ("$n / 8", "text", "0.375"),
        ("$name + ' B.'", "text", "Ann B."),
        ("007", "text", "007"),
        ("active", "text", "active"),
        ("north-east-2", "text", "north-east-2"),
        ("n-1", "text", "2"),
        ("--5", "text", "5"),
        ("$day + $n - 1", "date", "2024-03-01"),
        ("$day", "datetime", "2024-02-28 00:00:00"),
        ("$n > 2", "boolean", "TRUE"),
        (True, "boolean", "TRUE"),
        (0.1, MONEY, "0.10"),
        (None, "integer", None),
        ("$n + null", "integer", None),
    ],
)
def test_results_are_exact(transformed, expression, column, result):
    outcome = transformed(FILE, {**COLUMNS, "out": computed(column)}, assign(out=expression))
    assert (outcome["out"], outcome.errors, outcome.halts) == ([result], [], [])


@pytest.mark.parametrize(
    "expression, column, message",
    [
        ("$n + 0.7", "integer", 'found "3.7", expected a whole number.'),
        ("$rate", "integer", 'found "0.1", expected a whole number.'),
        ("$price / 4", MONEY, 'found "0.025", expected at most 2 decimal places.'),
        ("1 / $n", WIDE, "expected at most 10 decimal places."),
        ("$n + 1e-99", "integer", "expected a whole number."),
        ("$n * 4000", MONEY, "expected at most 4 digits before the decimal mark."),
        ("9999.996 + 0 * $n", {**MONEY, "round": True}, "at most 4 digits before"),
        ("9223372036854775805 + $n", "integer", "expected a whole number of at most 19 digits"),
        ("$rate * 1e19", "integer", "expected at most 15 digits"),
        ("1 / $n", "text", "expected a number that can be written out in full"),
        ("1 / ($n - 3)", "float", "`1 / ($n - 3)` divides by zero."),
        ("$rate % 0", "float", "divides by zero."),
        ("$n * 1e99 * 1e99 * 1e99 * 1e99", "float", "expected a number of at most 1e308"),
        ("$rate * 1e99 * 1e99 * 1e99 * 1e99", "float", "gives a number that is too large."),
        ("$day + 1e7", "date", "gives a date outside the years 1 to 9999."),
        ("$name", "integer", 'found "Ann", expected a whole number. It is the result of `$name`.'),
        ("'01/02/' + '2024'", "date", "expected text that can be read in only one way"),
    ],
)
def test_a_result_that_does_not_fit_rejects_its_row(transformed, expression, column, message):
    outcome = transformed(FILE, {**COLUMNS, "out": computed(column)}, assign(out=expression))
    (error,) = outcome.rows.errors
    assert (outcome.counts, error.type, error.row) == ((1, 1, 0), "DataTypeMismatch", 2)
    assert message in error.message


def test_each_assignment_sees_the_last_and_a_fault_is_reported_once(transformed):
    columns = {
        "id": "text",
        "n": "integer",
        "half": computed("integer"),
        "back": computed("integer"),
    }
    result = transformed(
        "id,n\na,4\nb,3\nc,x\nd,\n", columns, assign(half="n / 2", back="half + n")
    )
    assert (result["half"], result["back"]) == (["2", None], ["6", None])
    assert [(e.row, e.field) for e in result.rows.errors.in_sheet_order()] == [
        (3, "half"),
        (4, "n"),
    ]
    assert result.rows.is_faulty("back").tolist() == [False, True, True, False]


def test_an_empty_cell_is_not_capped_into_a_value(transformed):
    result = transformed(
        "id,n\na,\nb,99\n", {"id": "text", "n": "integer"}, assign(n="min($n, 85)")
    )
    assert result["n"] == [None, "85"]


def test_a_rejected_row_gets_its_calculated_key_but_is_in_no_total(transformed):
    columns = {"n": "integer", "m": "integer", "key": computed("integer")}
    result = transformed("n,m\n1,1\n2,x\n", columns, assign(key="n * 10 + sum(n)"))
    assert result.rows["key"].to_pylist() == [11, 21]


def test_an_optional_column_that_the_file_lacks_stays_absent(transformed):
    columns = {"id": "integer", "cut": {"type": "integer", "optional": True}}
    assert "cut" not in transformed("id\n1\n", columns, assign(cut="$cut * 2")).rows


def test_offsets_follow_a_datetime(transformed):
    file = "a,b\n2024-10-27T02:30+01:00,2024-01-01T00:00Z\n"
    columns = {"a": "datetime", "b": "datetime"}
    steps = assign(b="$a", a="2024-05-05")
    rows = transformed(file, columns, steps, timezone="Europe/Berlin").rows
    assert str(rows[instants_of("b")][0]) == "2024-10-27 01:30:00"
    assert instants_of("a") not in rows


@pytest.mark.parametrize(
    "expressions, message",
    [
        ({"total": "1"}, '"total" is not among the columns. Add it there, with computed: true.'),
        ({"prise": "1"}, '"prise" is not among the columns. Did you mean "price"?'),
        ({"name": "nmae + '!'"}, '"nmae" is not a column. Did you mean "name"?'),
        ({"n": "$name * 2"}, "found text, expected a number."),
        ({"day": "$n"}, "day: found a number, expected a full date such as 2023-03-31."),
        ({"n": "prcie"}, 'n: found "prcie", expected a number (a bare word that names no column'),
    ],
)
def test_refuses_what_no_file_could_satisfy(refusal, expressions, message):
    assert refusal(COLUMNS, assign(**expressions)).startswith(message)


def test_refuses_a_computed_column_that_nothing_sets(refusal):
    message = '"out" is computed, but no step sets it; assign it in a calculate step.'
    assert refusal({**COLUMNS, "out": computed("text")}) == message
