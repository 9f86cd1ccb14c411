"""The text in a resource's row of Pulumi's display."""

import contextvars
import threading

import pulumi

from pulumi_saga._codec.secrets import one_line


class Status:
    """Only what lasts long enough to be read is sent."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._text = ""
        self._timer: threading.Timer | None = None
        self._sent = self._closed = False

    def show(self, text: str) -> None:
        with self._lock:
            self._text = text
            if self._timer is None and not self._closed:
                self._timer = threading.Timer(0.5, contextvars.copy_context().run, [self._send])
                self._timer.start()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            if self._timer:
                self._timer.cancel()
            if self._sent:
                pulumi.info("", ephemeral=True)  # or the row keeps the last step

    def _send(self) -> None:
        with self._lock:
            self._timer = None
            if not self._closed:
                self._sent = True
                pulumi.info(one_line(self._text, 120), ephemeral=True)
