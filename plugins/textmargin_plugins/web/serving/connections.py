"""Sending each answer in one piece.

uvicorn writes the headers and the body apart. Each write is a system call and a packet, and takes
about as long as classifying a text.
"""

import asyncio
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from textmargin_plugins.web.hosting import BODY_HAS_ARRIVED


class JoiningTransport:
    """Holds what is written until the event loop's next turn."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._parts = list[bytes]()
        self._call_soon = asyncio.get_running_loop().call_soon
        self.is_closing = transport.is_closing

    def write(self, data: bytes) -> None:
        if not self._parts:
            self._call_soon(self._flush)
        self._parts.append(data)

    def close(self) -> None:
        self._flush()
        self._transport.close()

    def _flush(self) -> None:
        parts = self._parts
        self._parts = []
        if parts and not self.is_closing():
            self._transport.write(b"".join(parts))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)


class JoiningProtocol(HttpToolsProtocol):
    def connection_made(self, transport: Any) -> None:
        super().connection_made(JoiningTransport(transport))  # type: ignore[arg-type]

    def on_message_complete(self) -> None:
        """Most bodies arrive with their headers, and then need no timer to notice a stall."""
        self.scope[BODY_HAS_ARRIVED] = True  # type: ignore[literal-required]
        super().on_message_complete()
