"""A given file's name means just that file. An author's wildcard stays one."""

import pytest

from tests.automation.workflows.writing import block, scripts, succeed

NAMES = ["in/s[1].csv", "in/s*.csv", "in/s?.csv", "i[n]/s1.csv"]


@pytest.fixture(autouse=True)
def files(dock):
    for name in [*NAMES, "in/s1.csv"]:
        dock.write(name, f"a\n{name}\n")


@pytest.mark.parametrize("name", NAMES)
def test_it_is_read_as_one_file_and_stored_as_it_is(dock, name):
    sources = [
        "'<fname>'",
        "<fname>",
        '"<fname>"',
        "read_csv($$<fname>$$)",
        "(SELECT 1), /* ( */ '<fname>'",
        "(SELECT 1) JOIN '<fname>' ON true",
        "read_csv('<fname>')",
        "READ_CSV_AUTO(['./' || '<fname>'], header = true)",
        "read_csv(concat('./', '<fname>')) WHERE a IN ('x', '<fname>')",
        "'<fname>' WHERE a IS NOT DISTINCT FROM '<fname>' AND a = trim('x' FROM '<fname>')",
    ]
    inserts = [f"INSERT INTO t SELECT a, '<fname>' FROM {source}" for source in sources]
    copy = "COPY t (a) FROM '<fname>' (HEADER); UPDATE t SET b = '<fname>' WHERE b IS NULL"
    succeed(dock, scripts("CREATE TABLE t (a TEXT, b TEXT)", *inserts, copy), given=name)
    assert dock.rows() == [(name, name)] * (len(sources) + 1)


def test_it_is_written_under_its_own_name(dock):
    succeed(dock, scripts("COPY (FROM range(1)) TO '<fname>'"), given="out[1].csv")
    assert (dock.root / "out[1].csv").is_file()


@pytest.mark.parametrize(
    "source, file, taken",
    [
        ("'in/s?.csv'", None, ["in/s*.csv", "in/s1.csv", "in/s?.csv"]),
        ("'<fname>'", "in/s[1].csv", ["in/s1.csv"]),
        ("'i*/<fname>'", None, ["in/s?.csv"]),
        ("'<fname>'", "i*/<fname>", ["in/s?.csv"]),
    ],
)
def test_an_authors_wildcard_stays(dock, source, file, taken):
    succeed(
        dock,
        scripts(f"CREATE TABLE t AS FROM {source}", **({"file": file} if file else {})),
        given="s?.csv",
    )
    assert dock.rows() == [(name,) for name in taken]


def test_in_sql_that_a_query_generates(dock):
    make = "SELECT 'CREATE TABLE t AS SELECT a, ''<fname>'' FROM read_csv(''<fname>'')' AS query"
    succeed(dock, scripts("get_dyn_queries[make]"), block("make", make), given=NAMES[0])
    assert dock.rows() == [(NAMES[0], NAMES[0])]
