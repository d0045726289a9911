import signal
import subprocess
from contextlib import closing, suppress
from http.client import HTTPConnection

import pytest

from tests.servers import free_port, wait_until


def test_serving_other_machines_without_sign_in_is_refused(dock):
    done = dock.run("serve", "--host", "0.0.0.0")
    assert done.returncode == 2
    assert "sign-in is needed" in done.stderr


def test_secrets_that_cannot_be_read_never_turn_sign_in_off(dock):
    dock.write(".streamlit/secrets.toml", '[auth\nclient_secret = "hush"')
    done = dock.run("serve")
    assert done.returncode == 2
    assert "secrets.toml cannot be read as TOML" in done.stderr
    assert "hush" not in done.stderr


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_stopping_the_server_is_no_failure(dock, stop):
    port = free_port()

    def is_healthy():
        with suppress(OSError), closing(HTTPConnection("127.0.0.1", port)) as connection:
            connection.request("GET", "/_stcore/health")
            return connection.getresponse().read() == b"ok"

    command = dock.command("serve", "--port", port)
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as server:
        try:
            wait_until(is_healthy, what="the server")
            server.send_signal(stop)
            assert (server.communicate(timeout=30)[1], server.returncode) == (b"", 0)
        finally:
            server.kill()
