"""Where a command's runs live: on the server at PROCTOR_URL, or in the local store."""

from typing import TYPE_CHECKING

from proctor.errors import InputError
from proctor_cli.terminal import say

if TYPE_CHECKING:
    from proctor.client import Client
    from proctor.service.local import Local
    from proctor.settings import Settings


def load_settings(**flags: object) -> "Settings":
    from proctor.settings import Settings

    return Settings.load(**flags)


def local_store(**flags: object) -> "Local":
    from proctor.service.local import Local

    return Local(load_settings(**flags), say)


def server() -> "Client":
    from proctor.client import Client

    return Client(notify=say)


def server_or_local(local: bool, **flags: object) -> "Client | Local":
    if local or not load_settings(**flags).url:
        return local_store(**flags)
    if given := [name for name, value in flags.items() if value is not None]:
        raise InputError(
            f"--{given[0]} is for grading here, and PROCTOR_URL names a server. Add --local."
        )
    return server()
