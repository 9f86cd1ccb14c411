"""Runs a server that refuses to run as root, as PostgreSQL and Gitea do."""

import contextlib
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

from servers import wait_until


class Account:
    """The current user or, in place of root, `nobody`, with a home that lasts for the `with` block."""

    def __init__(self):
        is_root = os.geteuid() == 0
        self._user = pwd.getpwnam("nobody") if is_root else pwd.getpwuid(os.geteuid())
        self.name = self._user.pw_name
        # Not pytest's tmp_path, which only its owner can enter.
        self.home = Path(tempfile.mkdtemp(prefix="pulumi-saga-server-"))
        self._options = {"cwd": self.home, "env": {"HOME": str(self.home), "USER": self.name, "PATH": os.defpath}}
        if is_root:
            os.chown(self.home, self._user.pw_uid, self._user.pw_gid)
            self._options |= {"user": self._user.pw_uid, "group": self._user.pw_gid, "extra_groups": []}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        shutil.rmtree(self.home)

    def write(self, name, text):
        (path := self.home / name).write_text(text, encoding="utf-8")
        os.chown(path, self._user.pw_uid, -1)
        return path

    def run(self, *command):
        done = subprocess.run(command, capture_output=True, text=True, **self._options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    @contextlib.contextmanager
    def serving(self, *command, is_ready):
        log = self.home / "server.log"
        with log.open("wb") as output:
            server = subprocess.Popen(command, stdout=output, stderr=output, **self._options)
        try:
            wait_until(lambda: server.poll() is not None or is_ready())
            assert server.poll() is None, log.read_text()
            yield
        finally:
            server.send_signal(signal.SIGINT)  # PostgreSQL answers SIGTERM by waiting for its clients
            server.wait()
