import csv
import re
from decimal import Decimal

from playwright.sync_api import expect

from tests.browser.conftest import choose_job, click_grid, press, settle, upload

_ROW_HEIGHT = 35
_COVERED_BUTTONS = """() => {
    const all = name => [...document.querySelectorAll(`[data-testid=${name}]`)];
    const bars = all("stElementToolbar").map(bar => bar.getBoundingClientRect());
    return all("stButton").filter(button => {
        const b = button.getBoundingClientRect();
        return bars.some(
            a => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom
        );
    }).map(button => button.innerText);
}"""


def verdict(tab):
    return tab.get_by_test_id("stMainBlockContainer").get_by_test_id("stAlert").first


def sample(served, job, name):
    return next((served.root / "samples" / job).glob(f"*{name}*"))


def edit(tab, row, steps_right, text=None):
    """The grid is a canvas: click a row's number, and go on by keyboard."""
    click_grid(tab, 120 if text else 48, _ROW_HEIGHT * (row + 1.5))
    if text:
        for _ in range(steps_right):
            tab.keyboard.press("ArrowRight", delay=50)
        tab.keyboard.press("Enter")
        tab.locator("textarea").fill(text)
        tab.keyboard.press("Enter")
    expect(tab.get_by_text("Apply your edits first")).to_be_visible()
    press(tab, "Apply the edits")


def test_a_faulty_workbook_is_fixed_loaded_and_undone(served, tab):
    tab.goto(served.address)
    choose_job(tab, served, "orders")
    upload(tab, sample(served, "orders", "broken-rules"))
    expect(verdict(tab)).to_contain_text("34 rows can be loaded, and 6 with errors")
    expect(tab.get_by_role("tab", selected=True)).to_have_text("Rules (6)")
    expect(tab.get_by_role("tabpanel")).to_contain_text("Orders!C3, Orders!C11 and Orders!C24")
    with tab.expect_download() as download:
        press(tab, "All errors")
    lines = download.value.path().read_text("utf-8-sig").splitlines()
    assert [row["row"] for row in csv.DictReader(lines)] == ["3", "8", "11", "16", "20", "24"]

    press(tab, "Replace all 3")
    expect(tab.get_by_role("button", name="Load 37 rows into orders, leave out 3")).to_be_visible()
    edit(tab, 0, 4, "120")
    expect(tab.get_by_role("button", name="Load 38 rows into orders, leave out 2")).to_be_visible()
    tab.reload()
    expect(tab.get_by_role("button", name="Load 38 rows into orders, leave out 2")).to_be_visible()
    edit(tab, 0, 0)
    press(tab, "Load 38 rows into orders, leave out 1")
    expect(verdict(tab)).to_contain_text("Loaded 38 rows into orders, left out 1.")
    found = served.sql("select region, amount from orders where order_id in (5002, 5007, 5015)")
    assert sorted(found) == [("East", Decimal(120)), ("North", Decimal(128))]

    press(tab, "Undo this load")
    press(tab, "Yes, undo it")
    expect(verdict(tab)).to_contain_text("This load was undone.")
    assert served.sql("select * from orders where order_id between 5001 and 5040") == []


def test_the_budget_and_the_orders_with_lines_load_from_their_samples(served, tab):
    tab.goto(served.address)
    choose_job(tab, served, "budget")
    press(tab, "First version")
    press(tab, "Load 180 rows into budget")
    expect(verdict(tab)).to_contain_text("Loaded 180 rows into budget.")
    assert served.sql("select count(*), count(distinct region) from budget") == [(180, 3)]

    choose_job(tab, served, "purchases")
    press(tab, "Clean")
    press(tab, "Load 21 rows into purchase_orders and purchase_lines")
    expect(verdict(tab)).to_contain_text("Loaded 21 rows")
    joined = "purchase_lines join purchase_orders on order_id = id where order_no = 'PO-7002'"
    assert served.sql(f"select line from {joined} order by line") == [(1,), (2,), (3,)]


def test_text_from_a_file_stays_text(served, tab):
    texts = [
        "**bold** _it_ `code` ~~gone~~ <b>x</b> &amp; \\* a|b $x$",
        "[red] :red[x] :smile: :+1: :material/home: :streamlit: a -> b -- c >= d",
        "![i](/i.png) [l](/l) http://127.0.0.1/x www.example.com ann@example.com =1+1",
    ]
    columns = dict.fromkeys("abc", "integer")
    served.jobs({"columns": columns, "create": True}, name="marks", description="# 1. **x**")
    tab.goto(served.address)
    choose_job(tab, served, "marks")
    upload(tab, served.xlsx([list(columns), texts], name="**b** :smile:.xlsx"))
    expect(tab.get_by_role("tab", selected=True)).to_have_text("Data types (3)")
    expect(tab.get_by_role("tabpanel")).to_contain_text("Data!C2")
    page = tab.get_by_test_id("stMainBlockContainer").inner_text().replace("\u2060", "")
    assert [text for text in (*texts, "# 1. **x**", "**b** :smile:.xlsx") if text not in page] == []
    assert tab.get_by_role("tabpanel").locator("a, img, strong, code").count() == 0


def covered_buttons(tab):
    """Those under the toolbar of the page's last grid, while the pointer is on it."""
    settle(tab)
    tab.get_by_test_id("stDataFrame").filter(visible=True).last.hover()
    expect(tab.get_by_test_id("stElementToolbar").filter(visible=True).last).to_have_css(
        "opacity", "1"
    )
    return tab.evaluate(_COVERED_BUTTONS)


def test_what_was_typed_or_cleared_is_what_is_loaded(served, tab):
    quarter = {"type": "text", "from": "ask"}
    columns = {"id": "integer", "n": "integer", "name": "text", "quarter": quarter}
    served.jobs({"table": "typed", "columns": columns, "create": True}, name="typed")
    plan = served.check("id,n,name\n1,1,a\n2,x,b\n", "typed", answers={"extras.quarter": "Q1"})
    tab.goto(f"{served.address}/?run={plan.run_id}")
    tab.get_by_role("button", name="Load 1 row").wait_for()
    wrong, name = (tab.get_by_test_id(f"glide-cell-{column}-0").last for column in (4, 5))
    click_grid(tab, 700, _ROW_HEIGHT * 1.5)
    expect(wrong).to_have_attribute("aria-selected", "true")
    tab.keyboard.press("Delete")
    # The page runs again for that edit, and may redraw the grid under the next one.
    expect(tab.get_by_text("Apply your edits first")).to_be_visible()
    click_grid(tab, 900, _ROW_HEIGHT * 1.5)
    expect(name).to_have_attribute("aria-selected", "true")
    expect(wrong).to_have_text("")
    tab.keyboard.press("Delete")
    # The grid renews the text that it gives screen readers only when the selection moves.
    click_grid(tab, 700, _ROW_HEIGHT * 1.5)
    expect(wrong).to_have_attribute("aria-selected", "true")
    expect(name).to_have_text("")
    assert covered_buttons(tab) == []

    tab.get_by_role("link", name="History").click()
    tab.get_by_text("Click one to open it").wait_for()
    assert covered_buttons(tab) == []
    tab.get_by_role("link", name="Load").first.click()
    press(tab, "Apply the edits")
    load = tab.get_by_role("button", name="Load 2 rows")
    load.wait_for()
    settle(tab)
    tab.get_by_role("textbox", name="quarter").fill("Q2")
    load.click(force=True)
    expect(load).to_be_disabled()
    press(tab, "Check with these values")
    press(tab, "Load 2 rows")
    expect(verdict(tab)).to_contain_text("Loaded 2 rows")
    assert served.rows("typed") == [(1, 1, "a", "Q2"), (2, None, None, "Q2")]


def test_back_finds_a_left_plan_void_and_a_reload_keeps_the_job(served, tab):
    tab.goto(served.address)
    choose_job(tab, served, "orders")
    upload(tab, sample(served, "orders", "broken-rules"))
    load = tab.get_by_role("button", name="Load 34 rows")
    load.wait_for()
    choose_job(tab, served, "customers")
    tab.reload()
    expect(tab).to_have_url(re.compile("job=customers"))
    tab.get_by_text(served.workspace().job("customers").description[:25]).first.wait_for()
    tab.go_back()
    tab.get_by_text("check it again").first.wait_for()
    expect(load).to_have_count(0)
