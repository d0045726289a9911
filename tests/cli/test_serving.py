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
