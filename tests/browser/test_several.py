from playwright.sync_api import expect

from tests.browser.conftest import press, serving, upload


def test_a_file_that_fails_to_upload_stays_in_sight(dock, tab):
    def fail_the_third(route):
        sent.append(route)
        route.abort() if len(sent) == 3 else route.continue_()

    sent = []
    dock.job({"id": "integer"}, create=True, mode="replace")
    files = [dock.write(f"{name}.csv", f"id\n{ord(name)}\n") for name in "abc"]
    with serving(dock) as address:
        tab.route("**/upload_file/**", fail_the_third)
        tab.goto(address)
        upload(tab, *files)
        expect(tab.get_by_text("Its deletions include 1 row from")).to_be_visible()
        press(tab, "Load 2 files, delete 1 row")
        expect(tab.get_by_text("2 files: 2 loaded.").first).to_be_visible()
        expect(tab.get_by_text(".csv is not loaded")).to_be_visible()
        upload(tab, files[2])
        expect(tab.get_by_text(".csv is not loaded")).to_have_count(0)
