from playwright.sync_api import expect

from tests.browser.conftest import click_grid, press

_ROW_HEIGHT = 35


def type_in(tab, x, row, text):
    """Leaves the cell open, as someone does who goes straight on to a button or a link."""
    click_grid(tab, x, _ROW_HEIGHT * (row + 1.5))
    tab.keyboard.press("Enter")
    tab.locator("textarea").fill(text)


def test_rows_are_found_edited_added_confirmed_and_undone(served, tab):
    served.sql("create table notes as select range::int id, 'n' || range note from range(250)")
    columns = {"id": "integer", "note": "text"}
    served.jobs({"table": "notes", "columns": columns, "mode": "upsert", "key": "id"}, name="notes")
    before = served.rows("notes")
    tab.goto(f"{served.address}/tables?job=notes&sort=id")
    first = tab.get_by_role("gridcell", include_hidden=True).first
    click_grid(tab, 100, _ROW_HEIGHT / 2)
    expect(first).to_have_text("249")
    tab.go_back()
    expect(first).to_have_text("0")
    tab.get_by_placeholder("In every row").fill("49")
    tab.keyboard.press("Enter")
    expect(tab.get_by_text("3 matching rows in notes")).to_be_visible()

    press(tab, "Edit these rows")
    expect(tab.get_by_text("No edits yet")).to_be_visible()
    type_in(tab, 800, 1, "edited")
    tab.get_by_role("link", name="History").click(delay=80)
    expect(tab.get_by_role("heading", name="History")).to_be_visible()
    tab.get_by_role("link", name="Tables").click()
    expect(tab.get_by_text("1 changed cell")).to_be_visible()
    press(tab, "Add row")
    type_in(tab, 200, 3, "1000")
    tab.keyboard.press("Enter")
    expect(tab.get_by_text("1 changed cell and 1 new row")).to_be_visible()
    tab.reload()
    type_in(tab, 800, 3, "added")
    press(tab, "Review the changes")

    tab.locator("[class*=st-key-confirm] button").click()
    expect(tab.get_by_role("button", name="Undo this load")).to_be_visible()
    assert set(served.rows("notes")) ^ set(before) == {
        (149, "n149"), (149, "edited"), (1000, "added")
    }  # fmt: skip
    press(tab, "Undo this load")
    press(tab, "Yes, undo it")
    expect(tab.get_by_text("This load was undone.").first).to_be_visible()
    assert served.rows("notes") == before
