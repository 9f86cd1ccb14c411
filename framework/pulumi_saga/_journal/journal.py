"""The entries of one store: which applies to a run, and who may write it."""

import contextlib
import functools
import hashlib
import os
import threading
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path

from pulumi_saga._causes import ANOTHER_RUN
from pulumi_saga._codec.secrets import learn_secret
from pulumi_saga._codec.spelling import config_key
from pulumi_saga._codec.values import Json
from pulumi_saga._errors import JournalError, with_cause
from pulumi_saga._journal.entry import CREATE, REPORT, About, Entry, Name, store_errors
from pulumi_saga._journal.folder import Folder
from pulumi_saga._journal.store import BusyError, Store
from pulumi_saga._journal.survey import TAG_LENGTH, Survey
from pulumi_saga._ledger.record import new_token
from pulumi_saga._model.context import Settings

LOCK_WAIT = 90.0  # seconds: long enough for the host of a killed engine to finish its call and let go

_HINT_LENGTH = 8

_opening = threading.Lock()


class Journal:
    def __init__(self, store: Store, passphrase: str | None = None, survey: Survey | None = None) -> None:
        """Without a survey, every search begins with a listing of the whole journal."""
        self.store = store
        self._survey = survey
        self._passphrase = passphrase
        self._held: dict[str, threading.Event] = {}

    @staticmethod
    def configured(settings: Settings, survey: Survey | None = None) -> "Journal":
        """The environment overrides config, because `destroy` and `refresh` see the config of the last `up`."""

        def setting(variable: str, key: str) -> str:
            return (os.environ.get(variable) or settings(key) or "").strip()

        location = setting("PULUMI_SAGA_JOURNAL", "saga:journal")
        passphrase = setting("PULUMI_SAGA_JOURNAL_KEY", "saga:journalKey")
        learn_secret(passphrase)
        if location.startswith("s3://") and not passphrase:
            raise JournalError(
                f"A journal in S3 needs a key: run `pulumi config set --secret {config_key('saga:journalKey')}`, "
                "or set PULUMI_SAGA_JOURNAL_KEY, with a long random value."
            )
        if not location:
            import platformdirs

            location = platformdirs.user_state_dir("pulumi-saga")
        with _opening:
            return Journal(_store_at(location), passphrase or None, survey)

    @property
    def is_shared(self) -> bool:
        """Whether the runs of other machines write here too. A folder may be shared, but nothing says so."""
        return self.store.location.startswith("s3://")

    def names(self) -> list[Name]:
        with store_errors(self.store):
            return _parsed(self.store.names())

    def surveyed(self, parts: Collection[str]) -> list[Name]:
        """The names with one of these as their resource, base, revision or tag, when the command first looked."""
        with store_errors(self.store):
            return _parsed((self._survey or Survey()).names_with(self.store, parts))

    def had_creates(self) -> bool:
        """When the command first looked."""
        with store_errors(self.store):
            return bool((self._survey or Survey()).names_with(self.store, [CREATE]))

    def current(self, resources: Collection[str], revision: str = "") -> list[Name]:
        """The entries that these resources have now, and those that start from the revision or lead to it."""
        if not revision:
            return self._listed(resources, resources)
        # A renamed resource has entries under another digest: the revision's own, or one that the survey shows.
        former = [_hint_in(revision), *(name.resource for name in self.surveyed([revision]))]
        return self._listed([*resources, *former], [*resources, revision])

    def _listed(self, digests: Collection[str], parts: Collection[str]) -> list[Name]:
        with store_errors(self.store):
            listed = self.store.names_starting({digest[:_HINT_LENGTH] for digest in digests})
        names = _parsed(name for part in parts for name in listed if part in name)
        return [name for name in names if any(part in name for part in parts)]

    def entry(self, name: Name) -> Entry:
        return Entry(self.store, name, self._passphrase)

    def is_from_release_1(self, name: Name) -> bool:
        with store_errors(self.store):
            chunks = self.store.read(str(name))
        return bool(chunks) and chunks[0].startswith(b"pulumi-saga 1 ")

    def tidy(self, revision: str, resources: Collection[str] = ()) -> list[Name]:
        """Remove the entry that led to this revision, which state now shows. Returns the others that are `current`."""
        names = self.current(resources, revision)
        for name in names:
            if name.revision == revision:
                self.remove(name)
        return [name for name in names if name.revision != revision]

    def tidy_by_hint(self, revision: str) -> bool:
        """Like `tidy`, with no survey. Returns whether it found the entry: it misses one that was handed over."""
        names = [name for name in self._listed([_hint_in(revision)], [revision]) if name.revision == revision]
        for name in names:
            self.remove(name)
        return bool(names)

    def tidy_all(self, revisions: Collection[str]) -> None:
        """Like `tidy` for each of them, with one listing."""
        for name in self.names():
            if name.revision in revisions:
                self.remove(name)

    def remove(self, name: Name) -> None:
        with store_errors(self.store):
            self.store.remove(str(name))

    @contextlib.contextmanager
    def lock(self, name: Name, on_wait: Callable[[], None] = lambda: None) -> Iterator[threading.Event]:
        """The event is set if the lock is lost."""
        key = _lock_key(name)
        if key in self._held:
            yield self._held[key]
            return
        with contextlib.ExitStack() as stack:
            with store_errors(self.store):
                try:
                    lost = stack.enter_context(self.store.lock(key, 0))
                except BusyError:
                    on_wait()
                    try:
                        lost = stack.enter_context(self.store.lock(key, LOCK_WAIT))
                    except BusyError:
                        message = (
                            "Another run is working on this resource. Wait until it ends, and run again. "
                            "If you stop it instead, run `pulumi-saga recover` first."
                        )
                        raise with_cause(ANOTHER_RUN, JournalError(message)) from None
                    if self._survey:
                        self._survey.forget()  # the other run may know the resource by another name
            yield lost

    @contextlib.contextmanager
    def holding(self, names: Iterable[Name], on_wait: Callable[[], None]) -> Iterator[Callable[[], bool]]:
        """Hold all these locks, so that `lock` need not take them. The result says whether they are still held."""
        with contextlib.ExitStack() as stack:
            stack.callback(self._held.clear)
            for name in sorted(names):  # in one order, so that two holders cannot wait for each other
                self._held[_lock_key(name)] = stack.enter_context(self.lock(name, on_wait))
            yield lambda: not any(lost.is_set() for lost in self._held.values())

    def keep_report(self, about: About, report: Json) -> None:
        """Keep a resource's last failure, for `pulumi-saga explain`."""
        resource = resource_digest(about.urn, about.backend)
        self.drop_reports(resource, self.current([resource]))
        self.entry(Name(resource, REPORT, new_token())).append({"about": about._asdict(), "report": report})

    def drop_reports(self, resource: str, names: list[Name]) -> None:
        for name in names:
            if (name.resource, name.base) == (resource, REPORT):
                self.remove(name)


def _lock_key(name: Name) -> str:
    return name.resource if name.base == CREATE else name.base


def _parsed(names: Iterable[str]) -> list[Name]:
    split_names = [name.split("-") for name in sorted(set(names))]
    return [Name(*parts) for parts in split_names if len(parts) == len(Name._fields)]


def revision_for(tag: str, resource: str) -> str:
    """A new one. After the tag comes a hint: the start of its entry's name, so that a short listing finds that."""
    start = tag + resource[:_HINT_LENGTH]
    return start + new_token()[len(start) :]


def _hint_in(revision: str) -> str:
    """In a revision of release 1 this is random, and leads nowhere."""
    return revision[TAG_LENGTH : TAG_LENGTH + _HINT_LENGTH]


def resource_digest(urn: str, backend: str) -> str:
    return hashlib.sha256(f"{backend}\n{urn}".encode()).hexdigest()[:16]


@functools.cache
def _store_at(location: str) -> Store:
    if location.startswith("s3://"):
        try:
            from pulumi_saga._journal.bucket import Bucket

            return Bucket(location)
        except ImportError as error:
            raise JournalError("A journal in S3 needs boto3: install pulumi-saga with its `aws` extra.") from error
        except (OSError, ValueError) as error:
            raise JournalError(f"The journal at {location} cannot be opened: {error}") from error
    path = Path(location.removeprefix("file://")).expanduser()
    if not path.is_absolute():
        raise JournalError(
            f"The journal's place, {location}, must be an absolute folder or s3://bucket/prefix. "
            "Correct PULUMI_SAGA_JOURNAL or saga:journal."
        )
    return Folder(path)
