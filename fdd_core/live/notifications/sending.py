"""The one place that uses Apprise. An address holds credentials, so nothing here repeats one."""

import logging
import re
import threading
from typing import Any, NamedTuple

from fdd_core.errors import InputError

LONGEST_ADDRESS = 4000

# Its messages quote addresses and what servers answered.
logging.getLogger("apprise").propagate = False
logging.getLogger("urllib3").setLevel(logging.ERROR)
_loading = threading.Lock()


class Message(NamedTuple):
    title: str
    paragraphs: list[tuple[str, str]]  # plain text, and the link that follows it, if any
    is_alarm: bool = True


TEST = Message("FDD: a test", [("This is a test from FDD. Alarms will arrive the same way.", "")], is_alarm=False)


def service_of(address: str) -> str:
    """The kind of service, such as E-Mail. Raises InputError for an address that cannot or should not be used."""
    if re.search(r"[?&;]template=", address, re.IGNORECASE):
        raise InputError("An address cannot name a template, which would be a file on the server. Leave it out.")
    service = _service(address)
    in_clear = service.protocol and service.secure_protocol and not service.secure
    if service.password and in_clear:
        raise InputError(
            "This address would send its password unencrypted. Use the secure form, such as mailtos:// or jsons://."
        )
    return str(service.service_name)


def send(address: str, message: Message) -> None:
    service = _service(address)

    import apprise
    from apprise.conversion import text_to_markdown

    title = " ".join(message.title.split())  # it may become a mail header
    form, paragraphs = apprise.NotifyFormat.TEXT, message.paragraphs
    if (
        service.resolve_format(form) == apprise.NotifyFormat.MARKDOWN
    ):  # as for Teams; Apprise would escape the links too
        form, title = apprise.NotifyFormat.MARKDOWN, text_to_markdown(title)
        paragraphs = [(text_to_markdown(text), link and f"[Open in FDD]({link})") for text, link in paragraphs]
    result = apprise.Apprise(service).notify(
        "\n\n".join(f"{text}\n{link}".strip() for text, link in paragraphs),
        title,
        apprise.NotifyType.WARNING if message.is_alarm else apprise.NotifyType.INFO,
        body_format=form,  # Apprise escapes text for services that read HTML
    )
    if not result:
        code = re.search(r"error=(\d{3})\b", " ".join(entry.message for entry in result.logs()))
        cause = f"answered with HTTP status {code[1]}" if code else "could not be reached, or refused the message"
        raise InputError(f"The receiver {cause}. Check its address and credentials.")


def _service(address: str) -> Any:
    with _loading:
        import apprise

        # By default messages link to Apprise's pictures on the internet.
        asset = apprise.AppriseAsset(app_id="FDD", app_desc="FDD", app_url="", image_url_mask="", image_url_logo="")
        service = apprise.Apprise.instantiate(address, asset=asset) if len(address) <= LONGEST_ADDRESS else None
    if service is None or not service.enabled:
        raise InputError(
            "This address is not understood. Write it like mailtos://USER:PASSWORD@mail.plant.example?to=WHO for "
            "e-mail or jsons://HOST/PATH for a webhook, or paste a Teams workflow's link."
        )
    return service
