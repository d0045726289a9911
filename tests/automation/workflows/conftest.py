import email
import email.policy

import pytest
from aiosmtpd.controller import Controller

from tests.servers import free_port


class Mailbox(list):
    """Each mail that was received, with the addresses of its envelope as `.recipients`."""

    async def handle_DATA(self, server, session, envelope):
        mail = email.message_from_bytes(envelope.content, policy=email.policy.default)
        mail.recipients = envelope.rcpt_tos
        self.append(mail)
        return "250 OK"


@pytest.fixture
def mailbox(dock):
    """An SMTP server on loopback, which `dock` sends its mail to."""
    box = Mailbox()
    server = Controller(box, hostname="127.0.0.1", port=free_port())
    box.settings = (
        f'[smtp]\nhost = "127.0.0.1"\nport = {server.port}\nsender = "dock@example.com"\n'
    )
    dock.settings(box.settings + 'security = "none"')
    server.start()
    yield box
    server.stop()
