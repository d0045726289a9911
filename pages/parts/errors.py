"""Any error becomes one plain message. A traceback goes to the server's log only."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager

from etl_core.errors import UNEXPECTED, SheetdockError
from pages.parts.text import alert


@contextmanager
def plainly() -> Iterator[None]:
    """Every page runs inside this. Use it within a page so that the rest of the page goes on,
    and around the body of a callback, fragment or dialog, which Streamlit runs by itself."""
    try:
        yield
    except SheetdockError as error:
        alert("error", error)
    except Exception:
        if os.environ.get("SHEETDOCK_DEBUG"):
            raise
        logging.getLogger("sheetdock").exception("A page failed")
        alert("error", UNEXPECTED)
