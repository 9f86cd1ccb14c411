"""The objects under one prefix of an S3 bucket. Failures are `OSError`s."""

import contextlib
import time
from collections.abc import Iterator
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlsplit

import boto3
import botocore.session
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from pulumi_saga._errors import JournalError

ATTEMPTS = 3
CONFLICT_WAITS = (0.05, 0.1, 0.2, 0.4, 0.8)  # seconds

_OPTIONS = ("region", "endpoint", "profile")


class UnsupportedError(OSError):
    """The store does not have this feature of S3."""


class _ConflictError(OSError):
    """Another request for the key was under way. This says nothing about who holds it."""


_ERRORS: dict[str, type[OSError]] = {
    "NoSuchKey": FileNotFoundError,
    "PreconditionFailed": FileExistsError,
    "ConditionalRequestConflict": _ConflictError,
    "NotImplemented": UnsupportedError,
}


class Stored(NamedTuple):
    body: bytes
    etag: str
    age: float
    """In seconds, by the server's clock alone."""


class Objects:
    def __init__(self, url: str) -> None:
        parts = urlsplit(url)
        options = dict(parse_qsl(parts.query))
        if not parts.netloc or options.keys() - set(_OPTIONS):
            raise JournalError(
                f"The journal {url} must look like s3://bucket/prefix, with {', '.join(_OPTIONS)} at most."
            )
        self._bucket = parts.netloc
        self._prefix = f"{parts.path.strip('/')}/".lstrip("/")
        with _as_os_errors():
            core = botocore.session.get_session()
            # Dates stay text: parsing the one of each key takes most of the time of a long listing.
            core.get_component("response_parser_factory").set_parser_defaults(timestamp_parser=str)
            session = boto3.Session(
                botocore_session=core, profile_name=options.get("profile"), region_name=options.get("region")
            )
            self._s3 = _client(session, options.get("endpoint"), ATTEMPTS)
            self._s3_without_resends = _client(session, options.get("endpoint"), 1)

    def keys(self, folder: str) -> list[str]:
        """Without the folder."""
        prefix = self._prefix + folder
        with _as_os_errors():
            pages = self._s3.get_paginator("list_objects_v2").paginate(Bucket=self._bucket, Prefix=prefix)
            return [item["Key"].removeprefix(prefix) for page in pages for item in page.get("Contents", ())]

    def get(self, key: str) -> Stored | None:
        try:
            with _as_os_errors():
                reply = self._s3.get_object(Bucket=self._bucket, Key=self._prefix + key)
                body = reply["Body"].read()
        except FileNotFoundError:
            return None
        headers = reply["ResponseMetadata"]["HTTPHeaders"]
        age = parsedate_to_datetime(headers["date"]) - parsedate_to_datetime(headers["last-modified"])
        return Stored(body, reply["ETag"], age.total_seconds())

    def put(self, key: str, body: bytes, *, replacing: str | None) -> str | None:
        """Write over the object with this ETag or, with `None`, where there is none.

        Returns the new ETag, or `None` when another writer was first.
        """
        condition = {"IfMatch": replacing} if replacing else {"IfNoneMatch": "*"}
        for wait in CONFLICT_WAITS:
            try:
                return self._put(key, body, condition)
            except _ConflictError:
                time.sleep(wait)  # PutObject says to retry a 409, which botocore does not do
        return self._put(key, body, condition)

    def delete(self, key: str) -> None:
        with _as_os_errors():
            self._s3.delete_object(Bucket=self._bucket, Key=self._prefix + key)

    def delete_once(self, key: str, etag: str) -> None:
        """Never resent: MinIO ignores the condition, so a second request could delete the next writer's object."""
        with _as_os_errors():
            self._s3_without_resends.delete_object(Bucket=self._bucket, Key=self._prefix + key, IfMatch=etag)

    def _put(self, key: str, body: bytes, condition: dict[str, str]) -> str | None:
        try:
            with _as_os_errors():
                return str(
                    self._s3.put_object(Bucket=self._bucket, Key=self._prefix + key, Body=body, **condition)["ETag"]
                )
        except (FileExistsError, FileNotFoundError):
            stored = self.get(key)  # a resent request collides with its own first attempt
            return stored.etag if stored and stored.body == body else None


def _client(session: Any, endpoint: str | None, attempts: int) -> Any:
    config = Config(
        connect_timeout=5, read_timeout=15, max_pool_connections=64, retries={"total_max_attempts": attempts}
    )
    return session.client("s3", endpoint_url=endpoint, config=config)


@contextlib.contextmanager
def _as_os_errors() -> Iterator[None]:
    try:
        yield
    except ClientError as error:
        raise _ERRORS.get(error.response["Error"]["Code"], OSError)(str(error)) from error
    except BotoCoreError as error:
        raise OSError(str(error)) from error
