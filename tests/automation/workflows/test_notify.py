import pytest

from tests.automation.workflows.writing import block, failure, item, run, scripts, section, succeed


def test_a_mail_with_an_attachment(dock, mailbox):
    dock.write("out/ä.csv", "a\n1\n")
    to = ["Ann <ann@example.com>, bo@example.com", "cy@example.com"]
    succeed(
        dock,
        section("NOTIFY"),
        item("Grüße", to=to, subject="<table>", body="Done ✓", attachments=["out/ä.csv"]),
    )
    (mail,) = mailbox
    assert mail.recipients == ["ann@example.com", "bo@example.com", "cy@example.com"]
    assert (mail["Subject"], mail.get_body().get_content().strip()) == ("Grüße", "Done ✓")
    assert [(a.get_filename(), a.get_content()) for a in mail.iter_attachments()] == [
        ("ä.csv", "a\n1\n")
    ]


def test_mail_goes_out_only_after_a_failure_and_holds_no_secret(dock, mailbox, monkeypatch):
    monkeypatch.setenv("KEY", "swordfish")
    monkeypatch.setenv("OPS", "ops@example.com")
    ending = [
        section("LOGS", connection="duckdb:", table="logs"),
        section("NOTIFY", connection="duckdb:", condition="failures", condition_msg="All is well"),
        block("failures", "SELECT COUNT(*) > 0 as chk FROM logs WHERE success = false;"),
        item(to="@ENV.OPS", subject="@ENV.KEY", body="<log> @ENV.KEY"),
    ]
    assert succeed(dock, scripts("SELECT 1"), *ending).log[-1].message == "All is well"
    assert run(dock, scripts("SELECT '@ENV.KEY'::int"), *ending).status == "failed"
    (mail,) = mailbox
    assert mail.recipients == ["ops@example.com"]
    assert "failed: SCRIPTS / t / script: Could not convert string '@ENV.KEY'" in mail.get_content()
    assert "swordfish" not in mail.as_string()


@pytest.mark.parametrize(
    "name", ["a@example.com\r\nBcc: b@example.com", "=?utf-8?q?a=0ABcc:_b@example.com?="]
)
def test_a_files_name_adds_no_header(dock, mailbox, name):
    succeed(dock, section("NOTIFY", to="a@example.com", subject="<fname>"), given=name)
    assert "not a mail address" in failure(dock, section("NOTIFY", to="<fname>"), given=name)
    assert [(mail.recipients, mail["Bcc"]) for mail in mailbox] == [(["a@example.com"], None)]


def test_mail_that_cannot_be_sent_fails_its_item(dock, mailbox):
    notify = section("NOTIFY", to="a@example.com")
    assert "gone.csv" in failure(
        dock, section("NOTIFY", to="a@example.com", attachments="gone.csv")
    )
    dock.settings(mailbox.settings + 'user = "me"\npassword = "hunter22"')
    assert "STARTTLS" in failure(dock, notify)
    dock.settings()
    assert "[smtp]" in failure(dock, notify)
    assert mailbox == []
