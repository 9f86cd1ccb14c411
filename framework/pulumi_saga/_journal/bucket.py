"""A shared journal in S3: an object for each chunk, and a renewed lease for the lock. Both use conditional writes."""

import contextlib
import secrets
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from pulumi_saga._errors import Abandoned, JournalError
from pulumi_saga._journal.store import BusyError

LEASE = 20.0  # seconds without a renewal, after which a writer is taken to be dead

_OPTIONS = ("region", "endpoint", "profile")


class _MissingError(FileNotFoundError):
    pass


class Bucket:
    def __init__(self, url: str) -> None:
        parts = urlsplit(url)
        options = dict(parse_qsl(parts.query))
        if not parts.netloc or options.keys() - set(_OPTIONS):
            raise JournalError(
                f"The journal {url} must look like s3://bucket/prefix, with {', '.join(_OPTIONS)} at most."
            )
        self.location = url
        self._bucket = parts.netloc
        self._prefix = f"{parts.path.strip('/')}/".lstrip("/")
        config = Config(connect_timeout=5, read_timeout=15, max_pool_connections=64, retries={"total_max_attempts": 3})
        with _as_os_errors():
            session = boto3.Session(profile_name=options.get("profile"), region_name=options.get("region"))
            self._s3 = session.client("s3", endpoint_url=options.get("endpoint"), config=config)

    def names(self) -> list[str]:
        return self._list("entries/")

    def read(self, name: str) -> list[bytes]:
        def get(key: str) -> bytes:
            return self._get(key)[0]

        try:
            first = get(self._key(name, 0))
            with ThreadPoolExecutor(16) as pool:
                rest = range(1, len(self._list(f"chunks/{name}/")) + 1)
                return [first, *pool.map(get, (self._key(name, index) for index in rest))]
        except _MissingError:
            return []

    def append(self, name: str, index: int, chunk: bytes) -> None:
        if not self._put(self._key(name, index), chunk, IfNoneMatch="*"):
            raise Abandoned  # another writer has taken the entry over

    def remove(self, name: str) -> None:
        # The first chunk is what makes the entry exist, so it goes first.
        self._call("delete_object", Key=self._prefix + self._key(name, 0))
        keys = [{"Key": f"{self._prefix}chunks/{name}/{index}"} for index in self._list(f"chunks/{name}/")]
        for start in range(0, len(keys), 1000):
            self._call("delete_objects", Delete={"Objects": keys[start : start + 1000]})

    @contextlib.contextmanager
    def lock(self, name: str, timeout: float) -> Iterator[threading.Event]:
        key, give_up = f"locks/{name}", time.monotonic() + timeout
        while not (etag := self._acquire(key)):
            if time.monotonic() >= give_up:
                raise BusyError
            time.sleep(min(1, LEASE / 4))
        done, lost = threading.Event(), threading.Event()

        def renew() -> None:
            nonlocal etag
            while etag and not done.wait(LEASE / 4):
                with contextlib.suppress(OSError):  # try again at the next beat
                    etag = self._put(key, secrets.token_hex().encode(), IfMatch=etag)
            if not etag:
                lost.set()

        thread = threading.Thread(target=renew, daemon=True)
        thread.start()
        try:
            yield lost
        finally:
            done.set()
            thread.join()
            if etag:
                with contextlib.suppress(OSError):  # it runs out by itself
                    self._call("delete_object", Key=self._prefix + key, IfMatch=etag)

    def default_key(self) -> None:
        return None

    def _acquire(self, key: str) -> str | None:
        mine = secrets.token_hex().encode()
        try:
            _, held = self._get(key)
        except _MissingError:
            return self._put(key, mine, IfNoneMatch="*")
        # Both times are the server's, so the runners' clocks do not matter.
        age = parsedate_to_datetime(held["ResponseMetadata"]["HTTPHeaders"]["date"]) - held["LastModified"]
        return self._put(key, mine, IfMatch=held["ETag"]) if age.total_seconds() > LEASE else None

    def _put(self, key: str, body: bytes, **condition: str) -> str | None:
        """The new ETag, or `None` when another writer was first."""
        try:
            return str(self._call("put_object", Key=self._prefix + key, Body=body, **condition)["ETag"])
        except (FileExistsError, _MissingError):
            pass
        # A resent request collides with its own first attempt.
        with contextlib.suppress(_MissingError):
            held, reply = self._get(key)
            if held == body:
                return str(reply["ETag"])
        return None

    def _get(self, key: str) -> tuple[bytes, Any]:
        reply = self._call("get_object", Key=self._prefix + key)
        with _as_os_errors():
            return reply["Body"].read(), reply

    def _list(self, folder: str) -> list[str]:
        prefix = self._prefix + folder
        with _as_os_errors():
            pages = self._s3.get_paginator("list_objects_v2").paginate(Bucket=self._bucket, Prefix=prefix)
            return [item["Key"].removeprefix(prefix) for page in pages for item in page.get("Contents", ())]

    def _key(self, name: str, index: int) -> str:
        return f"chunks/{name}/{index:08}" if index else f"entries/{name}"

    def _call(self, operation: str, **parameters: object) -> Any:
        with _as_os_errors():
            return getattr(self._s3, operation)(Bucket=self._bucket, **parameters)


@contextlib.contextmanager
def _as_os_errors() -> Iterator[None]:
    try:
        yield
    except ClientError as error:
        kinds: dict[str, type[OSError]] = {
            "NoSuchKey": _MissingError,
            "PreconditionFailed": FileExistsError,
            "ConditionalRequestConflict": FileExistsError,
        }
        raise kinds.get(error.response["Error"]["Code"], OSError)(str(error)) from error
    except BotoCoreError as error:
        raise OSError(str(error)) from error
