"""A small, quick HTTP server on loopback that can hang up instead of answering."""

import contextlib
import socket
import threading
from collections.abc import Callable
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Reply = tuple[int, dict[str, str], bytes]
Respond = Callable[[str, str, Message, bytes], Reply | None]


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, respond: Respond) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.respond = respond
        self.connections: set[socket.socket] = set()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()
        # Otherwise a client's kept-alive connection would go on reaching this server.
        for connection in list(self.connections):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def handle(self) -> None:
        self.server.connections.add(self.connection)
        with contextlib.suppress(ConnectionError):  # the client was killed
            super().handle()
        self.server.connections.discard(self.connection)

    def answer(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        reply = self.server.respond(self.command, self.path, self.headers, body)
        if reply is None:
            self.close_connection = True
            return
        status, headers, content = reply
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        reason = self.responses.get(status, ("Unknown",))[0]
        head = f"HTTP/1.1 {status} {reason}\r\n{lines}Content-Length: {len(content)}\r\n\r\n"
        self.wfile.write(head.encode() + content)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = answer

    def log_message(self, format: str, *args: Any) -> None:
        pass
