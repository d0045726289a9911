"""`tab` is a Chromium page. `served` is a `sheetdock serve` that the tests share: a `Dock`
on the sample workspace, with its `address`. `serving(dock)` starts another."""

import socket
import subprocess
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.dock import Dock
from tests.servers import free_port, program, wait_until

PATIENCE_MS = 40_000
_SCROLLING_ENDED = """box => new Promise(done => {
    let last, still = 0;
    (function look() {
        const top = box.getBoundingClientRect().top;
        still = top === last ? still + 1 : 0;
        last = top;
        still < 10 ? requestAnimationFrame(look) : done();
    })();
})"""
expect.set_options(timeout=PATIENCE_MS)


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def running(command, port, **options):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, **options) as server:
        try:
            wait_until(lambda: server.poll() is not None or listens(port), what="the server")
            assert server.poll() is None, "the server has stopped"
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()


def serving(dock, port=None):
    """Gives the app's address."""
    port = port or free_port()
    return running(dock.command("serve", "--port", port), port)


def choose_job(tab, dock, name):
    """The list closes when the page scrolls, so the box is scrolled to before it is opened."""
    job, box = dock.workspace().job(name), tab.get_by_role("combobox", name="Job")
    box.wait_for()
    settle(tab)
    box.scroll_into_view_if_needed()
    box.evaluate(_SCROLLING_ENDED)
    box.click()
    tab.get_by_role("option", name=job.title or name).first.click()
    tab.get_by_text(job.description.strip()[:25]).filter(visible=True).first.wait_for()
    settle(tab)


def settle(tab):
    """Until the page's script has ended, so that no widget is about to be replaced."""
    tab.locator("[data-test-script-state=notRunning]").wait_for()


def press(tab, label):
    button = tab.get_by_role("button", name=label).first
    button.wait_for()
    settle(tab)
    button.click()


def click_grid(tab, x, y):
    """In the page's last grid. A canvas ignores clicks until it has drawn its cells."""
    settle(tab)
    grid = tab.get_by_test_id("stDataFrame").filter(visible=True).last
    grid.scroll_into_view_if_needed()
    grid.locator("[role=gridcell]").first.wait_for(state="attached")
    settle(tab)
    grid.click(position={"x": x, "y": y}, delay=50)


def upload(tab, *paths):
    tab.locator("input[type=file]").first.wait_for(state="attached")
    settle(tab)
    tab.locator("input[type=file]").first.set_input_files(paths)


@pytest.fixture(scope="package")
def browser():
    chromium = program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def new_tab(browser):
    """Each has cookies of its own. Options go to Playwright's `new_context`."""

    def make(**options):
        context = browser.new_context(viewport={"width": 1280, "height": 1400}, **options)
        context.set_default_timeout(PATIENCE_MS)
        return context.new_page()

    yield make
    for context in browser.contexts:
        context.close()


@pytest.fixture
def tab(new_tab):
    return new_tab()


@pytest.fixture(scope="package")
def served(browser, tmp_path_factory):
    root = tmp_path_factory.mktemp("served") / "workspace"
    dock = Dock(root.with_name("empty"))
    dock.root = root
    assert dock.run("init").returncode == 0
    with serving(dock) as dock.address:
        yield dock
