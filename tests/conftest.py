"""`dock` is a workspace on DuckDB. `two_docks` repeats a test on PostgreSQL, and `any_dock` on
all four databases. `pg_dock` and `maria_dock` are for what only those have."""

import gc
import os
import uuid

import pytest
from hypothesis import HealthCheck, settings

from tests import servers
from tests.dock import Dock

_IN_ONE_PROCESS = {"downloads", "drafting", "read", "transform", "validate", "write"}
"""The folders whose tests start no workers, which would need DuckDB's file for themselves."""
_SERVED = {"browser", "postgresql", "mariadb", "pg_dock", "maria_dock"}

os.environ["SHEETDOCK_DEBUG"] = "1"
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Leave to `make test-slow` the browser, the servers, and DuckDB's tests' repeats on SQLite."""
    on_duckdb = {item.function for item in items if _runs_on(item, "duckdb")}
    for item in items:
        is_repeat = item.function in on_duckdb and _runs_on(item, "sqlite")
        is_served = _runs_on(item, "postgresql", "mariadb") or _SERVED & {*item.fixturenames}
        if is_repeat or is_served:
            item.add_marker("slow")


def _runs_on(item, *kinds):
    given = item.callspec.params.values() if hasattr(item, "callspec") else ()
    return any(isinstance(value, str) and value in kinds for value in given)


def pytest_collection_finish():
    """The imports and the tests stay to the end, so the collector need not search them."""
    gc.freeze()
    gc.set_threshold(100_000)


@pytest.fixture(scope="session")
def postgresql():
    with servers.postgresql() as url:
        yield url


@pytest.fixture(scope="session")
def mariadb():
    with servers.mariadb() as url:
        yield url


@pytest.fixture
def new_dock(request, tmp_path, monkeypatch):
    """Makes workspaces, each with an empty database of its own."""

    def make(kind="duckdb"):
        name, url = f"test_{uuid.uuid4().hex}", None
        if kind == "mariadb":  # whose driver reads every authority's certificate to connect
            monkeypatch.setenv("SSL_CERT_FILE", os.devnull)
        if kind in ("postgresql", "mariadb"):
            server = request.getfixturevalue(kind)
            servers.execute(server, f"create database {name}")
            force = " with (force)" if kind == "postgresql" else ""
            request.addfinalizer(lambda: servers.execute(server, f"drop database {name}{force}"))
            url = f"{server.rpartition('/')[0]}/{name}"
        dock = Dock(tmp_path / name, kind, url)
        if kind == "duckdb" and not _IN_ONE_PROCESS.isdisjoint(request.node.nodeid.split("/")):
            dock.hold_open()
            request.addfinalizer(dock.held.close)
        return dock

    return make


@pytest.fixture
def dock(new_dock):
    return new_dock()


@pytest.fixture
def pg_dock(new_dock):
    return new_dock("postgresql")


@pytest.fixture
def maria_dock(new_dock):
    return new_dock("mariadb")


@pytest.fixture(params=["duckdb", "postgresql"])
def two_docks(request, new_dock):
    return new_dock(request.param)


@pytest.fixture(params=["duckdb", "postgresql", "mariadb", "sqlite"])
def any_dock(request, new_dock):
    return new_dock(request.param)
