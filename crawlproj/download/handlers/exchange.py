"""One request and its response, and what became known of the connection."""

from dataclasses import dataclass, field

from crawlproj.download.errors import PermitExpiredError
from crawlproj.download.handlers.incoming import Incoming
from crawlproj.download.handlers.outgoing import Outgoing


@dataclass(slots=True)
class Exchange:
    outgoing: Outgoing
    incoming: Incoming
    new_connection: bool = False
    sent: bool = False
    peer: str | None = None  # the address that was connected to, which may be a proxy's
    certificates: list[bytes] = field(default_factory=list)  # in PEM; known only on a new connection

    def about_to_send(self, peer: str) -> None:
        """Check the permit at the last moment, since connecting can take long."""
        if not self.outgoing.permit.is_valid():
            raise PermitExpiredError("the worker's lease ran out")
        self.sent, self.peer = True, peer
