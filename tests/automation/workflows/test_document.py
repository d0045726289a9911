import pytest

from etl_core.automation.workflows.faults import WorkflowError
from tests.automation.workflows.writing import block, item, run, scripts, section, steps, succeed

FIRST = scripts("CREATE TABLE ran (a INT)")  # seven lines
ETL = section("ETL")  # three


@pytest.mark.parametrize(
    "text, message",
    [
        (section("EXPORT"), 'line 8: unknown kind "EXPORT". Did you mean "EXPORTS"?'),
        ("# ETLL\n", 'line 8: unknown kind "ETLL". Did you mean "ETL"?'),
        (section("X", runs_as="SCRIPT"), 'line 10: unknown kind "SCRIPT". Did you mean "SCRIPTS"?'),
        (
            section("ETL", conection="x") + item(),
            'line 10: unknown key "conection". Did you mean "connection"?',
        ),
        (
            ETL + item(load_sq="SELECT 1"),
            'line 13: unknown key "load_sq". Did you mean "load_sql"?',
        ),
        (
            ETL + item(load_sql="fil") + block("fill", "SELECT 1"),
            'line 13: there is no SQL block "fil". Did you mean "fill"?',
        ),
        (
            ETL + "## t\n```yaml\nload_sql:\n  - SELECT 1\n  - gone\n```\n",
            'line 15: there is no SQL block "gone".',
        ),
        (ETL + item(load_sql="get_dyn_queries[gone]"), 'line 13: there is no SQL block "gone".'),
        (ETL + item(load_sql="get_dyn_queries(x)"), "line 13: write get_dyn_queries[name]"),
        (ETL + item(load_sql=[{"a": 1}]), "line 13: expected a block's name or SQL"),
        (
            ETL + item(load_conn="defualt"),
            'line 13: sheetdock.toml has no connection "defualt". Did you mean "default"?',
        ),
        (
            ETL + item(on_err_patt="(", on_err_sql="SELECT 1"),
            "line 13: this is not a regular expression",
        ),
        (
            ETL + item(load_on_err_match_patt="x"),
            'line 13: "load_on_err_match_patt" needs "load_on_err_match_sql"',
        ),
        (ETL + "## t\n```yaml\na: [\n```\n", "line 14: this is not valid YAML"),
        (ETL + "## t\n```yaml\n- a\n```\n", "line 13: write each as key: value"),
        (
            ETL + "## t\n```yamll metadata\n```\n",
            'line 12: unknown kind of block "yamll metadata". Did you mean "yaml metadata"?',
        ),
        (ETL + "```yaml\n```\n", 'line 11: "ETL" has its settings on line 9 already'),
        (ETL + "## t\n" + block("a", "SELECT 1"), 'line 11: "t" has SQL but no yaml block'),
        (
            ETL + block("a", "SELECT 1") + block("a", "SELECT 2"),
            'line 15: the block "a" is on line 11 too',
        ),
        (section("LOAD") + item(job="gone", file="a"), 'line 13: There is no job "gone".'),
        (section("DATA_QUALITY") + item(), '"query" is missing'),
        (
            section("EXPORTS") + item(query="SELECT 1", path="a.xls"),
            'line 14: "a.xls" ends in no known format. Did you mean ".xlsx"?',
        ),
        (
            section("ACTIONS") + item(type="copy", params={"source": "a", "target": "b"}),
            'line 13: "copy" is not a valid type. Did you mean "copy_file"?',
        ),
        (
            section("ACTIONS") + item(type="compress", params={"sorce": "a"}),
            'line 14: unknown key "sorce". Did you mean "source"?',
        ),
        (section("REQUIRES", path="gone.md"), 'line 10: there is no file "gone.md".'),
        (scripts("SELECT '<fname>'"), "line 13: <fname> needs a file."),
        (
            scripts("SELECT '@ENV.NOT_SET_ANYWHERE'"),
            "line 13: @ENV.NOT_SET_ANYWHERE needs the environment variable",
        ),
    ],
)
def test_a_fault_is_refused_with_its_line_before_anything_runs(dock, text, message):
    with pytest.raises(WorkflowError, match=r"^workflows/w\.md, line") as refused:
        run(dock, FIRST, text)
    assert message in str(refused.value)
    assert dock.sql("show tables") == []
    assert dock.workspace().workflows.runs("w") == []


def test_prose_and_examples_are_left_alone(dock):
    text = "# Month end\nWords\n---\n```text\n# ETL\n```\n```sql\nDROP TABLE ran\n```\n> # LOADS\n"
    report = succeed(dock, text, FIRST, "## Notes\nNone.\n### More\n")
    assert steps(report) == [("t", "script", "succeeded")]


def test_windows_line_ends_and_a_byte_order_mark(dock):
    text = scripts("make") + block("make", "CREATE TABLE t AS SELECT 1 AS a")
    succeed(dock, "\ufeff" + text.replace("\n", "\r\n"))
    assert dock.rows() == [(1,)]


def test_the_nearest_block_of_a_name_is_taken(dock):
    def adding(n):
        return item(f"i{n}", script_sql="add") + block("add", f"INSERT INTO t VALUES ({n})")

    text = [scripts("CREATE TABLE t (a INT)"), adding(1), adding(2)]
    succeed(dock, *text)
    assert dock.rows() == [(1,), (2,)]
    with pytest.raises(WorkflowError, match='are all named "add"'):
        run(dock, *text, item("third", script_sql="add"))


def test_requires_lends_blocks_through_a_circle_of_files(dock):
    dock.write(
        "workflows/a.md",
        section("REQUIRES", path="lib/b.md") + block("add", "INSERT INTO t VALUES (7)"),
    )
    dock.write(
        "lib/b.md", section("REQUIRES", path="a.md") + block("make", "CREATE TABLE t (a INT)")
    )
    succeed(dock, section("REQUIRES"), item(path="workflows/a.md"), scripts("make", "add"))
    assert dock.rows() == [(7,)]


def test_verify_reads_workflows_and_each_jobs_after(dock):
    dock.job({"a": "integer"}, {"after": "god"}, create=True)
    dock.write("workflows/good.md", scripts("SELECT '@ENV.NOT_SET_ANYWHERE', '<fname>'"))
    dock.write("workflows/bad.md", section("ETLL"))
    dock.write("workflows/library.md", block("a", "SELECT 1"))
    job, bad, good = dock.workspace().verify()
    assert job.broken == 'jobs/job.yaml, line 1: there is no workflow "god". Did you mean "good"?'
    assert (bad.name, bad.fits, good.name, good.fits) == (
        "workflows/bad.md",
        False,
        "workflows/good.md",
        True,
    )
    assert "NOT_SET_ANYWHERE" in good.notices[0]
    dock.write("workflows/god.md", scripts("SELECT '<fname>'"))
    assert '"god" needs a file' in dock.workspace().verify("job")[0].broken
