"""Steps within whole loads."""

from decimal import Decimal

from tests.dock import MONEY, counts, faults

COLUMNS = {"id": "integer", "state": {"type": "text", "load": False}, "price": MONEY}
OPEN = {"filter": {"where": "state = open"}}


def test_a_branch_a_filter_and_a_calculation(two_docks):
    steps = [
        {"executeIf": {"condition": "count($data) > $extras.few", "then": {"steps": [OPEN]}}},
        {"calculate": {"assign": {"share": "$price / $id"}}},
    ]
    columns = {**COLUMNS, "share": {**MONEY, "computed": True, "required": True, "max": 5}}
    two_docks.job(columns, top={"extras": {"few": 100}}, steps=steps, create=True)
    file = "id,state,price\n3,open,0.30\n2,shut,1\n0,open,1\n7,open,1\n1,open,9\n4,open,x\n"
    report = two_docks.load(file, answers={"extras.few": "2"})
    assert two_docks.rows() == [(3, Decimal("0.30"), Decimal("0.10"))]
    assert counts(report) == {"read": 6, "rejected": 4, "skipped": 1, "inserted": 1}
    assert faults(report) == [
        ("4", "DataTypeMismatch"),
        ("5", "DataTypeMismatch"),
        ("6", "RuleViolation"),
        ("C7", "DataTypeMismatch"),
    ]
    assert [(b.value, b.taken) for b in report.details.branches] == [(True, "then")]


def test_a_short_sum_never_replaces_a_full_one(two_docks):
    steps = [OPEN, {"cube": {"dimensions": ["id"], "measures": ["price"]}}]
    two_docks.job(COLUMNS, steps=steps, create=True, mode="upsert", key=["id"])
    two_docks.load("id,state,price\n1,open,0.1\n1,open,0.2\n2,open,1\n2,shut,5\n")
    report = two_docks.load("id,state,price\n1,open,0.1\n1,open,x\n2,open,1\n2,open,5\n")
    assert two_docks.rows() == [(1, Decimal("0.30")), (2, Decimal("6.00"))]
    assert faults(report) == [("2", "RuleViolation"), ("C3", "DataTypeMismatch")]
    two_docks.undo(report)
    assert two_docks.rows() == [(1, Decimal("0.30")), (2, Decimal("1.00"))]


def test_a_halt_writes_nothing_even_by_force(two_docks):
    stop = {"steps": [{"halt": {"message": "Too dear."}}]}
    steps = [{"executeIf": {"condition": "max($price) > 5", "then": stop}}]
    two_docks.job(COLUMNS, steps=steps, create=True)
    two_docks.load("id,state,price\n1,open,5\n")
    report = two_docks.load("id,state,price\n2,open,6\n", force=True)
    assert (report.status, faults(report)) == ("halted", [("", "LoadGuard")])
    assert [(b.value, b.taken) for b in report.details.branches] == [(True, "then")]
    assert two_docks.rows(columns="id") == [(1,)]


def test_steps_see_a_name_before_its_lookup(two_docks):
    two_docks.sql("create table towns (id int, name text)", "insert into towns values (7, 'York')")
    town = {"type": "integer", "lookup": {"table": "towns", "match": "name", "take": "id"}}
    steps = [
        {"impute": {"method": "previous", "columns": ["town"]}},
        {"filter": {"where": "town != Atlantis"}},
    ]
    two_docks.job({"id": "integer", "town": town}, steps=steps, create=True)
    report = two_docks.load("id,town\n1,York\n2,\n3,Atlantis\n")
    assert (faults(report), two_docks.rows()) == ([], [(1, 7), (2, 7)])
    assert "town: filled 1 empty cell with the value above." in [n.message for n in report.notices]
