"""`NOTIFY`: one mail, by the SMTP server in the settings."""

import mimetypes
import smtplib
import ssl
from contextlib import suppress
from email.errors import HeaderParseError
from email.headerregistry import Address
from email.message import EmailMessage
from email.utils import formatdate, getaddresses, make_msgid, parseaddr

from pydantic import Field

from etl_core.automation.workflows.context import WorkflowContext, WorkflowItem
from etl_core.automation.workflows.faults import StepFailed
from etl_core.automation.workflows.settings import Names
from etl_core.config.settings import Smtp, expand
from etl_core.wording import counted, listed

_TIMEOUT_SECONDS = 60


class Notify(WorkflowItem):
    to: Names = Field(min_length=1)
    subject: str = ""
    body: str = ""
    attachments: Names = ()

    def run(self, context: WorkflowContext) -> None:
        context.plain_step("notify", self, lambda: self._notify(context))

    def _notify(self, context: WorkflowContext) -> str:
        if not (smtp := context.folder.settings.smtp):
            raise StepFailed("There is no mail server. Add an [smtp] section to sheetdock.toml.")
        to = [address for text in self.to for address in _addresses(context.values.text(text))]
        mail = self._compose(context, expand(smtp.sender, "smtp.sender"), to)
        if refused := _send(smtp, mail):
            raise StepFailed(
                f"The mail server refused {listed(refused)}. The others were sent the mail."
            )
        return f"Sent to {counted(len(to), 'address', 'addresses')}."

    def _compose(self, context: WorkflowContext, sender: str, to: list[Address]) -> EmailMessage:
        mail, values = EmailMessage(), context.values
        subject = values.prose(self.subject) or f"Workflow {context.log.run.workflow}"
        mail["From"], mail["To"], mail["Date"] = sender, to, formatdate()
        mail["Subject"] = _one_line(subject)
        mail["Message-ID"] = make_msgid(domain=parseaddr(sender)[1].rpartition("@")[2])
        log = "\n".join(f"{e.status}: {e.place}: {e.message}" for e in context.log.entries)
        mail.set_content(values.prose(self.body, log))
        for path in map(context.path, self.attachments):
            kind, packing = mimetypes.guess_type(path.name)
            main, sub = kind.split("/") if kind and not packing else ("application", "octet-stream")
            name = _one_line(values.secrets.hide(path.name))
            mail.add_attachment(path.read_bytes(), maintype=main, subtype=sub, filename=name)
        return mail


def _one_line(text: str) -> str:
    """Make text safe as a header. The library decodes =?...?=, which can hide a line break."""
    return " ".join(text.replace("=?", "= ?").split())


def _addresses(text: str) -> list[Address]:
    parsed = getaddresses([text := text.strip()])
    if text.isprintable() and "=?" not in text and parsed and all("@" in to for _, to in parsed):
        with suppress(ValueError, IndexError, HeaderParseError):
            return [Address(name, addr_spec=to) for name, to in parsed]
    raise StepFailed(f"{text!r} is not a mail address such as name@example.com.")


def _send(smtp: Smtp, mail: EmailMessage) -> list[str]:
    """Send the mail, and return the addresses that the server would not take."""
    host, password = expand(smtp.host, "smtp.host"), expand(smtp.password or "", "smtp.password")
    try:
        with _connect(smtp, host) as server:
            if smtp.security == "starttls":
                server.starttls(context=ssl.create_default_context())
            if smtp.user:
                server.login(expand(smtp.user, "smtp.user"), password)
            return list(server.send_message(mail))
    except (OSError, UnicodeError) as error:
        why = str(error).replace(password, "***") if password else str(error)
        raise StepFailed(
            f"The mail was not sent by {host}: {why.rstrip('.')}. Check [smtp] in sheetdock.toml."
        ) from None


def _connect(smtp: Smtp, host: str) -> smtplib.SMTP:
    if smtp.security == "tls":
        context = ssl.create_default_context()
        return smtplib.SMTP_SSL(host, smtp.port, timeout=_TIMEOUT_SECONDS, context=context)
    return smtplib.SMTP(host, smtp.port, timeout=_TIMEOUT_SECONDS)
