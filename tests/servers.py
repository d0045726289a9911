"""Throwaway database servers on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
import sqlalchemy as sa

AS_ROOT = hasattr(os, "geteuid") and os.geteuid() == 0
_PLACES = ("/usr/lib/postgresql/*/bin", "/usr/sbin", "/opt/homebrew/opt/postgresql*/bin")


def program(*names):
    """The path of the first of these programs. Without one, a test skips; in CI it fails."""
    folders = [str(p) for place in _PLACES for p in sorted(Path("/").glob(place[1:]), reverse=True)]
    path = os.pathsep.join([*folders, os.environ["PATH"]])
    found = next(filter(None, (shutil.which(name, path=path) for name in names)), None)
    if found is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{names[0]} is not installed")
    return found


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=60, what="the condition"):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return result


def execute(url, *statements):
    """Runs each statement on its own, and gives the last one's rows."""
    engine = sa.create_engine(url, poolclass=sa.NullPool, isolation_level="AUTOCOMMIT")
    with engine.connect().execution_options(no_parameters=True) as connection:
        for statement in statements:
            result = connection.exec_driver_sql(statement)
        return [tuple(row) for row in result] if result.returns_rows else []


def _answers(url):
    try:
        return execute(url, "select 1")
    except sa.exc.OperationalError:
        return False


@contextmanager
def _serving(set_up, serve, url):
    """Neither server runs as root. `set_up` and `serve` give commands for a data folder."""
    user = "nobody" if AS_ROOT else None
    with tempfile.TemporaryDirectory(prefix="sheetdock-server-") as folder:
        if user:
            shutil.chown(folder, user)
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "cwd": folder}
        subprocess.run(set_up(f"{folder}/data"), check=True, user=user, **quiet)
        with subprocess.Popen(serve(f"{folder}/data"), user=user, **quiet) as server:
            try:
                wait_until(lambda: _answers(url), what=url)
                yield url
            finally:
                server.send_signal(signal.SIGQUIT)


def postgresql(durable=False):
    """Gives the URL of its `postgres` database. Accounts need no password."""
    initdb, port = program("initdb"), free_port()
    settings = ["listen_addresses=127.0.0.1", "unix_socket_directories=", f"port={port}"]
    settings += [] if durable else ["fsync=off"]
    return _serving(
        lambda data: [
            initdb,
            "-D",
            data,
            "-U",
            "postgres",
            "-A",
            "trust",
            "-E",
            "UTF8",
            "--no-locale",
            "-N",
        ],
        lambda data: [
            Path(initdb).with_name("postgres"),
            "-D",
            data,
            *(f"--{s}" for s in settings),
        ],
        f"postgresql+psycopg://postgres@127.0.0.1:{port}/postgres",
    )


def mariadb():
    install, server, port = program("mariadb-install-db"), program("mariadbd"), free_port()
    shared = ["--no-defaults", "--innodb-log-file-size=8M", "--innodb-flush-log-at-trx-commit=0"]
    return _serving(
        lambda data: [
            install,
            *shared,
            f"--datadir={data}",
            "--auth-root-authentication-method=normal",
            "--skip-test-db",
        ],
        lambda data: [
            server,
            *shared,
            f"--datadir={data}",
            f"--socket={data}/socket",
            f"--port={port}",
            "--bind-address=127.0.0.1",
            "--character-set-server=utf8mb4",
        ],
        f"mysql+pymysql://root@127.0.0.1:{port}/mysql",
    )
