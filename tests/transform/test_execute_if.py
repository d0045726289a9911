import pytest

COLUMNS = {"id": "integer", "state": "text"}
FILE = "id,state\n1,open\n2,shut\n4,\nx,lost\n"
EXTRAS = {"limit": 2, "on": True, "regions": ["north", "south"], "rate": {"vat": 0.2}, "no": None}


def branch(condition, then=None, otherwise=None):
    paths = {"then": then, "else": otherwise}
    given = {key: {"steps": steps} for key, steps in paths.items() if steps}
    return {"executeIf": {"condition": condition, **given}}


def log(message):
    return [{"log": {"message": message}}]


@pytest.mark.parametrize(
    "condition, answers, value",
    [
        ("count($data) == 3 && !isEmpty($data)", {}, True),
        ("count($state) == 2 && count($id > 1) == 2", {}, True),
        ("sum($id) == 7 && min($id) == 1 && max($data.id) == 4", {}, True),
        ("sum(1 / $id) == 1.75 && max(1 / $id) == 1", {}, True),
        ("contains($state, shut)", {}, True),
        ("contains($state, lost)", {}, False),
        ("isEmpty($state)", {}, False),
        ("count(isEmpty($state)) == 1", {}, True),
        ("$extras.on == true", {}, True),
        ("$extras.on", {"on": "False"}, False),
        ("$extras.on == true", {"on": "yes"}, True),
        ("$extras.on == true", {"on": "0"}, False),
        ("count($data) > $limit", {}, True),
        ("count($data) > $limit", {"limit": "10"}, False),
        ("$extras.a > $extras.b", {"a": "10", "b": "9"}, True),
        ("$extras.code == '007'", {"code": "007"}, True),
        ("$extras.code == '7'", {"code": "007"}, False),
        ("$extras.rate.vat * 3 == 0.6", {}, True),
        ("$extras.rate.vat == 0.07", {"rate.vat": "0.07"}, True),
        ("contains($extras.regions, north) && count($regions) == 2", {}, True),
        ("contains($extras.regions, north)", {"regions": "east, north-east"}, False),
        ("isEmpty($extras.no) && isEmpty($extras.unset) && isEmpty($extras.a)", {"a": ""}, True),
        ("!isEmpty($extras.unset) && $extras.unset > 5", {}, False),
        (True, {}, True),
        ("1 == 2", {}, False),
    ],
)
def test_takes_the_branch(transformed, condition, answers, value):
    step = branch(condition, log("then"), log("else"))
    result = transformed(FILE, COLUMNS, step, extras=EXTRAS, answers=answers)
    taken = "then" if value else "else"
    assert (result.branches[0][:2], result.notices) == ((value, taken), [taken])


@pytest.mark.parametrize(
    "condition, reason",
    [
        ("$extras.limt > 1", '$extras.limt is not set. Did you mean "limit"?'),
        ("!($extras.other == 1)", "$extras.other is not set."),
        ("isEmpty($work.people.data)", 'the job has no earlier table "people".'),
        ("count($data) > many", 'a number cannot be compared with "many".'),
        ("limit == two", "`limit == two` names no column or variable."),
        ("1 / 0 > 1", "it divides by zero."),
        ("sum(1 / ($id - 2)) > 1", "it divides by zero at Row 3."),
        ("$extras.no > 1", "a value that it needs is empty."),
        ("count($data)", "found a number, expected true or false."),
        ("$id > 1", "it has a value for each row; use count, min, max, sum or contains."),
    ],
)
def test_a_condition_without_a_value_counts_as_false(transformed, condition, reason):
    result = transformed(FILE, COLUMNS, branch(condition, log("then"), log("else")), extras=EXTRAS)
    notice = f"The condition `{condition}` cannot be evaluated and counts as false: {reason}"
    assert (result.branches, result.notices) == ([(None, "else", reason)], [notice, "else"])


def test_branches_nest_and_show_what_decided_them(transformed):
    inner = branch("count($data) > $extras.limit", log("never"))
    outer = branch("count($data) > 2", [{"filter": {"where": "state = open"}}, inner])
    result = transformed(FILE, COLUMNS, outer, extras=EXTRAS)
    assert result["id"] == ["1"]
    assert result.branches == [
        (True, "then", "count($data) is 3"),
        (False, "none", "count($data) is 1, $extras.limit is 2"),
    ]


def test_sees_an_earlier_table_after_its_steps(transformed):
    steps = [{"filter": {"where": "id > 1"}}]
    earlier = {"table": "crm.people", "columns": {"id": {"type": "integer"}}, "steps": steps}
    keep = [{"filter": {"where": "contains($work.crm.people.data.id, id)"}}]
    step = branch("count($work.crm.people.data) == 2", keep)
    assert transformed(FILE, COLUMNS, step, before=[earlier])["id"] == ["2", "4"]


def test_measures_the_quality_of_the_rows_as_they_are_now(transformed):
    file = "n,note\n1,a\n2,\n3,\n4,a\n100,a\n"
    step = branch("$extras.data_quality.missing_values < 5 || $extras.data_quality.outliers < 5")
    result = transformed(
        file, {"n": "integer", "note": "text"}, step, {"filter": {"where": "note = a"}}, step
    )
    first = "$extras.data_quality.missing_values is 20, $extras.data_quality.outliers is 10"
    assert result.branches == [
        (False, "none", first),
        (True, "none", "$extras.data_quality.missing_values is 0"),
    ]


def test_a_halt_ends_the_steps_and_keeps_what_came_before(transformed):
    halt = {"halt": {"message": "Over $extras.limit rows, at $5 or $US each."}}
    warn = {"log": {"level": "warning", "message": "Large file"}}
    result = transformed(FILE, COLUMNS, branch(True, [warn, halt]), *log("never"), extras=EXTRAS)
    assert result.halts == [("LoadGuard", "Over 2 rows, at $5 or $US each.")]
    assert (result.notices, result.branches) == (["Warning: Large file"], [(True, "then", "")])
