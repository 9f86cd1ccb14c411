"""Seals an entry's chunks. The first one starts in clear with `pulumi-saga FORMAT SALT`, the rest are ciphertext."""

import base64
import functools
import hashlib
import json
import os
from collections.abc import Callable

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from pulumi_saga._codec.values import Json
from pulumi_saga._errors import JournalError

FORMAT = 2

_KEY_FILE = b"-"  # in place of a salt
_SALT = os.urandom(16).hex().encode()  # one for the process, since deriving a key is slow on purpose

_encode = json.JSONEncoder(check_circular=False, separators=(",", ":")).encode


class Cipher:
    def __init__(
        self, name: str, passphrase: str | None, key_file: Callable[[], bytes | None], first_chunk: bytes | None = None
    ) -> None:
        """For a new entry, or for the one whose first chunk is given."""
        self._name = name
        if first_chunk:
            self._salt = self._read_header(first_chunk)
        elif passphrase:
            self._salt = _SALT
        else:
            self._salt = _KEY_FILE
        key = None
        if self._salt == _KEY_FILE:
            key = key_file()
        elif passphrase:
            key = _derive(passphrase, self._salt)
        if not key:
            raise JournalError(
                f"The journal entry {name} is sealed with a key that is not set here. "
                "Set PULUMI_SAGA_JOURNAL_KEY, or saga:journalKey, to the one that the interrupted run had."
            )
        self._aes = AESGCM(hashlib.sha256(key).digest())

    def seal(self, index: int, data: Json) -> bytes:
        nonce = os.urandom(12)
        sealed = base64.b64encode(nonce + self._aes.encrypt(nonce, _encode(data).encode(), self._place(index)))
        return sealed if index else b"pulumi-saga %d %s %s" % (FORMAT, self._salt, sealed)

    def open(self, index: int, chunk: bytes) -> Json:
        try:
            sealed = base64.b64decode(chunk.rpartition(b" ")[2])
            return json.loads(self._aes.decrypt(sealed[:12], sealed[12:], self._place(index)))
        except (InvalidTag, ValueError):
            if index:
                raise self._damaged() from None
            key = "the key file beside it" if self._salt == _KEY_FILE else "saga:journalKey or PULUMI_SAGA_JOURNAL_KEY"
            raise JournalError(
                f"The journal entry {self._name} does not open with {key}. Use the key that the interrupted run had. "
                f"If that is lost, check the remote by hand and run `pulumi-saga journal forget {self._name}`."
            ) from None

    def _place(self, index: int) -> bytes:
        return f"{self._name} {index}".encode()

    def _read_header(self, first: bytes) -> bytes:
        match first.split(b" ", 3):
            case b"pulumi-saga", version, *_ if version.isdigit() and int(version) > FORMAT:
                raise JournalError(
                    f"The journal entry {self._name} has format {int(version)}, from a newer pulumi-saga; "
                    f"this one reads up to {FORMAT}. Upgrade pulumi-saga."
                )
            case b"pulumi-saga", _, salt, _:
                return salt
        raise self._damaged()

    def _damaged(self) -> JournalError:
        return JournalError(
            f"The journal entry {self._name} is damaged. Check the remote by hand for what the interrupted run left, "
            f"then run `pulumi-saga journal forget {self._name}`."
        )


@functools.cache
def _derive(passphrase: str, salt: bytes) -> bytes:
    return hashlib.scrypt(passphrase.encode(), salt=salt, n=2**15, r=8, p=1, maxmem=2**26, dklen=32)
