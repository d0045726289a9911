"""A run's connections. A DuckDB file is open only while a step needs it."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import sqlalchemy as sa

from etl_core.automation.workflows.session import Session
from etl_core.config.settings import to_url
from etl_core.databases import connect
from etl_core.runs.workspace_folder import WorkspaceFolder

DUCKDB, _MEMORY = "duckdb:", ":memory:"


def _url_of(folder: WorkspaceFolder, connection: str) -> sa.URL:
    """Resolve a connection's name or `duckdb:PATH`. Raises `SettingsError`."""
    if not connection.startswith(DUCKDB):
        return folder.url(connection)
    path = connection.removeprefix(DUCKDB).strip()
    if path.startswith("//"):
        return to_url(connection, folder.root, "the connection")
    in_memory = path in ("", _MEMORY)
    return sa.URL.create("duckdb", database=_MEMORY if in_memory else str(folder.root / path))


class Connections:
    def __init__(self, folder: WorkspaceFolder) -> None:
        self._folder = folder
        self._open: dict[sa.URL, tuple[Session, ExitStack]] = {}

    @contextmanager
    def use(self, connection: str) -> Iterator[Session]:
        url = _url_of(self._folder, connection)
        if url not in self._open:
            with ExitStack() as stack:
                session = Session(url, stack.enter_context(connect(url, "workflow")))
                self._open[url] = session, stack.pop_all()
        session = self._open[url][0]
        try:
            yield session
        finally:
            session.release_files()
            lost = session.database.connection.invalidated
            if lost or (_is_exclusive(url) and not session.has_state):
                self._close(url)

    def free_files(self, but: Session | None = None) -> bool:
        """Close the DuckDB files that were kept open, and return whether there were any."""
        urls = [url for url in self._open if _is_exclusive(url) and self._open[url][0] is not but]
        for url in urls:
            self._close(url)
        return bool(urls)

    def close(self) -> None:
        for url in list(self._open):
            self._close(url)

    def _close(self, url: sa.URL) -> None:
        self._open.pop(url)[1].close()


def _is_exclusive(url: sa.URL) -> bool:
    return url.get_backend_name() == "duckdb" and url.database not in (None, "", _MEMORY)
