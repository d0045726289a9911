"""`visit("history", person=ANN, run=...)` opens a page of `dock`'s workspace with AppTest."""

import re
from pathlib import Path

import pytest
from streamlit import config
from streamlit.components.v2 import manifest_scanner
from streamlit.testing.v1 import AppTest

from pages.parts.text import JOINER

APP = Path(__file__).parents[2] / "app.py"
SIGNED_OUT = object()
_MARKDOWN = ("title", "subheader", "markdown", "caption", "success", "info", "warning", "error")


def unescaped(markdown):
    return re.sub(r"\\(.)", r"\1", markdown).replace(JOINER, "")


def shown(at):
    """All of a page's text and tables, as a person reads them."""
    assert not at.exception, at.exception[0].stack_trace + [at.exception[0].message]
    parts = [unescaped(element.value) for kind in _MARKDOWN for element in getattr(at, kind)]
    parts += [element.value for element in (*at.text, *at.code)]
    parts += [table.value.to_csv(index=False) for table in at.dataframe]
    parts += [unescaped(" | ".join(row)) for table in at.table for row in table.value.values]
    return "\n".join(parts)


def labelled(widgets, label):
    """The first of these widgets whose label starts so."""
    found = [widget for widget in widgets if unescaped(widget.label).startswith(label)]
    assert found, f"no {label!r} among {[widget.label for widget in widgets]}"
    return found[0]


def click(at, label):
    labelled(at.button, label).click().run()
    assert not at.exception, at.exception[0].stack_trace + [at.exception[0].message]
    return at


def upload(at, *paths):
    at.file_uploader[0].set_value([(path.name, path.read_bytes(), "text/csv") for path in paths])
    return at.run()


@pytest.fixture
def visit(dock, monkeypatch):
    """With no `person` there is no sign-in. Otherwise it is a `Person`, or `SIGNED_OUT`.

    AppTest starts each run as a server does after a restart, so a page other than Load is entered
    directly, without app.py.
    """

    # For each AppTest, Streamlit would read every installed package's metadata.
    monkeypatch.setattr(manifest_scanner, "scan_component_manifests", list)
    config.set_option("client.showErrorDetails", "full")

    def visit(page="load", person=None, root=None, **query):
        monkeypatch.setenv("SHEETDOCK_WORKSPACE", str(root or dock.root))
        at = AppTest.from_file(str(APP), default_timeout=90)
        if person:
            at.secrets["auth"] = {"client_id": "sheetdock"}
            at.user = {"is_logged_in": False}
        if person and person is not SIGNED_OUT:
            at.user = {"is_logged_in": True, "email": person.name, "groups": list(person.groups)}
        if page != "load":
            at.switch_page(f"pages/{page}.py")
        at.query_params.update(query)
        return at.run()

    return visit
