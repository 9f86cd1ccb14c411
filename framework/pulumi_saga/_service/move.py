"""Finds out whether a connection that has changed leads to another remote, by looking at both. It changes no object.

After a move, the old remote is marked as left. Its records then match no step, so the run makes those steps again on
the new remote, and the cleanup disposes of the old records.
"""

import enum
from collections.abc import Callable
from typing import TypeVar

from pulumi_saga._codec.secrets import one_line
from pulumi_saga._codec.values import same
from pulumi_saga._errors import RemoteError
from pulumi_saga._ledger.holders import Clues
from pulumi_saga._ledger.labels import remote_label
from pulumi_saga._ledger.ledger import Ledger
from pulumi_saga._ledger.record import Record, State, new_token
from pulumi_saga._ledger.remote import Relation, Remote, relation_of
from pulumi_saga._ledger.steps import abilities_of_record, result_of
from pulumi_saga._runner.calls import Caller
from pulumi_saga._runner.host import BoundStep, Host
from pulumi_saga._runner.lookups import Lookups
from pulumi_saga._service.clients import Clients, leads_elsewhere
from pulumi_saga._service.connections import address_of, identities_differ, remote_at

T = TypeVar("T")


class Permission(enum.Enum):
    """Whether objects may move. Each value says why not."""

    GRANTED = ""
    NO_PROGRAM = "Nothing shows that these are one remote."
    SAME_ADDRESS = "Its address is the same, but it is another remote."
    UNFINISHED = "An interrupted run left objects behind, and they cannot move until a run has finished there."
    SUBCLASS = "Its class used to be taken for its base class, and now its own settings count."


class Sight(enum.Enum):
    """What a look for one record's object shows."""

    OURS = enum.auto()
    """It bears our mark."""
    THERE = enum.auto()
    FOREIGN = enum.auto()
    """It is there, without our mark. So is an object that we adopted."""
    ABSENT = enum.auto()
    UNKNOWN = enum.auto()


_PRESENT = (Sight.OURS, Sight.THERE, Sight.FOREIGN)


def users_of(ledger: Ledger, remote_id: str) -> list[Record]:
    on_it = [record for record in ledger.ordered() if remote_id in record.remotes.values()]
    return [record for record in on_it if not abilities_of_record(record).is_probe]


class Move:
    def __init__(self, ledger: Ledger, clients: Clients, host: Host, old_id: str, now: Remote) -> None:
        self._ledger = ledger
        self._clients = clients
        self._host = host
        self._old_id = old_id
        self._old = ledger.remotes[old_id]
        self._now = now
        self._label = remote_label(ledger, old_id)
        self._back_to = self._left_remote_at(now)
        self._new_id = self._back_to or ledger.new_remote_id(now.path)
        self._shared_caller = self._new_caller()
        self._ask_for_a_client: set[str] = set()  # the classes whose looks do, unless they use a cached reply

    def decide(self, permission: Permission) -> bool:
        """Returns `True` for a move, and `False` for the same remote. Raises `RemoteError` if it cannot tell."""
        self._learn_new_fingerprint()
        if self._was_rebound():
            self._host.log(
                "warn",
                f"As `state rebind` said, {address_of(self._now)} is taken for the same remote as "
                f"{address_of(self._old)}.",
            )
            self._respell()
            return False
        self._learn_old_fingerprint()
        old, now = self._old, self._now
        if old.fingerprint and old.fingerprint == now.fingerprint:
            self._respell()
            return False
        fingerprints_differ = bool(old.fingerprint and now.fingerprint)

        self._ledger.remotes[self._old_id] = old._replace(left=True)
        self._ledger.remotes[self._new_id] = now
        on_new = self._look_at_new(fingerprints_differ)
        if on_new is None or all(sight is Sight.OURS for sight in on_new.values()):
            users = users_of(self._ledger, self._old_id)
            if fingerprints_differ and any(not abilities_of_record(record).respell for record in users):
                self._host.log(
                    "warn",
                    f"{address_of(now)} has this resource's objects, so the connection {now.path} goes on with those. "
                    f"If they are copies, the originals are left on {address_of(old)}.",
                )
            self._respell()
            return False
        if permission is not Permission.GRANTED and not (self._back_to and permission is Permission.UNFINISHED):
            raise self._stop(permission.value)

        # Such as an object of a global service, which both remotes reach.
        staying = {id for id, sight in on_new.items() if sight is Sight.OURS}
        going = {id: sight for id, sight in on_new.items() if id not in staying}
        seen = self._seen_only_on_old(going, fingerprints_differ)
        self._ledger.rewrite(lambda record: self._on_new(record) if record.id in staying else record)
        self._doubt_earlier_moves()
        self._ledger.remotes[self._old_id] = old._replace(left=True, seen=tuple(seen))
        return True

    def _doubt_earlier_moves(self) -> None:
        """The new address may be another spelling of a remote that an unfinished move has left."""
        for id, remote in self._ledger.remotes.items():
            is_earlier = remote.left and remote.path == self._now.path
            if is_earlier and relation_of([remote], [self._now]) is not Relation.DIFFERENT:
                self._ledger.remotes[id] = remote._replace(seen=())

    def _was_rebound(self) -> bool:
        expected, identity = self._old.rebound, self._now.identity or {}
        if expected is None or self._back_to:
            return False
        # The command could see what config and the environment give, so that must be as it was then.
        passed = self._now.connection["fields"]
        unchanged = {name: value for name, value in (self._old.identity or {}).items() if name not in passed}
        return all(same(value, identity.get(name)) for name, value in (unchanged | expected).items())

    def _learn_new_fingerprint(self) -> None:
        def ask_new() -> str | None:
            self._clients.open(self._now)
            return self._clients.fingerprint(self._now, is_needed=self._old.fingerprint is not None)

        self._now = self._now._replace(fingerprint=self._on("new", ask_new))

    def _learn_old_fingerprint(self) -> None:
        if self._now.fingerprint and self._old.fingerprint is None and not self._why_old_is_not_at_hand():
            try:
                self._old = self._old._replace(fingerprint=self._clients.fingerprint(self._old, is_needed=True))
            except Exception:
                return  # a mark may still tell

    def _respell(self) -> None:
        remotes, id = self._ledger.remotes, self._old_id
        remotes[id] = self._now
        if not self._back_to:
            remotes.pop(self._new_id, None)
            self._ledger.rewrite(lambda record: _repinned(record, self._new_id, id))
        elif not remotes[self._new_id].left:
            remotes[self._new_id] = remotes[self._new_id]._replace(left=True)
        # A locator may hold the address as it was spelled. The run learns it again.
        self._ledger.rewrite(lambda record: record._replace(locator=None) if id in record.remotes.values() else record)

    def _look_at_new(self, fingerprints_differ: bool) -> dict[str, Sight] | None:
        """What the new remote has of each record's object. `None` once a mark shows that it is the old remote."""
        sights: dict[str, Sight] = {}
        are_two = fingerprints_differ or self._back_to is not None
        for record in users_of(self._ledger, self._old_id):
            parent = sights.get(record.within or "")
            if parent is Sight.ABSENT:
                sights[record.id] = Sight.ABSENT  # to ask for it might be an error
                continue
            # A result from one remote means nothing on another, so only a name is looked for there.
            sight, used = self._on("new", lambda: self._sight(self._on_new(record), by_result=not are_two))  # noqa: B023
            if used and self._new_id not in used.values():
                self._does_not_move(record, used)
                continue
            if sight is Sight.OURS and set(used.values()) == {self._new_id} and not are_two:
                return None
            stays_with_parent = parent is Sight.OURS and sight is not Sight.ABSENT
            sights[record.id] = Sight.OURS if stays_with_parent else sight
        return sights

    def _seen_only_on_old(self, on_new: dict[str, Sight], fingerprints_differ: bool) -> list[str]:
        """The ids of the records whose objects may be deleted from the old remote, since the new one lacks them."""
        if why := self._why_old_is_not_at_hand():
            raise self._stop(why)
        self._on("old", lambda: self._clients.client(self._old_id))
        seen: dict[str, None] = {}
        is_proven = fingerprints_differ or self._back_to is not None
        has_unreadable = False
        for id, there in on_new.items():
            record = self._ledger.records.get(id)
            if record is None:
                continue  # its parent is gone
            if record.within in seen:
                seen[id] = None
                self._pin_like_parent(record)
                continue
            here, used = self._on("old", lambda: self._sight(record, by_result=True))  # noqa: B023
            if record.remotes_guessed and here is Sight.UNKNOWN and not used:
                self._require_one_guess(record)
                if self._may_be_reached_again(record):
                    has_unreadable = True
                    continue
                used = dict(record.remotes)
            if record.remotes_guessed and not self._settle_guess(record, used):
                continue
            if here in _PRESENT and not used and record.step not in self._ask_for_a_client:
                has_unreadable = True
                continue  # it was seen without this remote, which its step only asks for something
            only_this_remote = set(self._ledger.records[id].remotes.values()) == {self._old_id}
            is_apart = here in _PRESENT and there is Sight.ABSENT
            is_apart |= here is Sight.OURS and there is Sight.FOREIGN
            if is_apart:
                seen[id], is_proven = None, True
            elif there in _PRESENT and not (only_this_remote and (fingerprints_differ or self._back_to)):
                raise self._stop(
                    f"It has an object like that of {record.key}, and nothing tells if that is this resource's."
                )
            elif here is Sight.ABSENT:
                self._ledger.drop(record)
            elif only_this_remote and (fingerprints_differ or (self._back_to and here in _PRESENT)):
                seen[id] = None
            else:
                has_unreadable = True
        if has_unreadable and not is_proven:
            raise self._stop("No step can look for its object, so nothing tells if these are one remote or two.")
        return list(seen)

    def _sight(self, record: Record, *, by_result: bool) -> tuple[Sight, dict[str, str]]:
        """Also gives the remotes that the step asked for."""
        if record.needs:
            return Sight.UNKNOWN, {}  # a look would need a temporary object, and nothing may change here
        # Another step's cached reply would hide which remotes this one uses.
        may_share = not record.remotes_guessed and record.step in self._ask_for_a_client
        caller = self._shared_caller if may_share else self._new_caller()
        bound = Lookups(caller).bind(record)
        sight = _look(caller, bound, record, by_result=by_result)
        if bound.used_remotes:
            self._ask_for_a_client.add(record.step)
        return sight, bound.used_remotes

    def _require_one_guess(self, record: Record) -> None:
        if len(set(record.remotes.values())) > 1:
            raise self._stop(f"It is not recorded which connection {record.key} uses, and it cannot be looked up.")

    def _may_be_reached_again(self, record: Record) -> bool:
        """Whether a step that uses no connection at all could get its old object again, and nothing would show it."""
        can = abilities_of_record(record)
        if can.writes_blind:
            return False  # its `do` shows which remotes it uses, and the cleanup then sees that it holds the object
        return can.find or not Clues(record, self._ledger).has_own_id

    def _settle_guess(self, record: Record, used: dict[str, str]) -> bool:
        """By the remotes that a look has asked for. Returns whether it uses the old one."""
        self._ledger.put(record._replace(remotes=used, remotes_guessed=False))
        return self._old_id in used.values()

    def _does_not_move(self, record: Record, used: dict[str, str]) -> None:
        if record.remotes_guessed:
            self._ledger.put(record._replace(remotes=used, remotes_guessed=False))
        else:  # its object is elsewhere, and it only asks this remote for something
            self._ledger.put(self._on_new(record))

    def _pin_like_parent(self, record: Record) -> None:
        if record.remotes_guessed:
            self._ledger.put(record._replace(remotes_guessed=False))

    def _on_new(self, record: Record) -> Record:
        return _repinned(record, self._old_id, self._new_id)

    def _why_old_is_not_at_hand(self) -> str:
        old = self._old
        try:
            again = remote_at(old.path, old.connection, self._host.settings)
        except Exception:
            return "The old settings are no longer at hand."
        if identities_differ(old, again):
            return "The old settings are no longer at hand."
        if old.looked_up_secrets not in (None, again.looked_up_secrets):
            return "Its credentials in config or the environment have changed too, and are not sent to the old remote."
        return ""

    def _left_remote_at(self, now: Remote) -> str | None:
        """For a move that is taken back before it finished."""
        for id, remote in self._ledger.remotes.items():
            if remote.left and remote.path == now.path and not identities_differ(remote, now):
                return id
        return None

    def _new_caller(self) -> Caller:
        return Caller(self._host, self._ledger, self._clients, write_journal=lambda: None)

    def _on(self, which: str, ask: Callable[[], T]) -> T:
        try:
            return ask()
        except Exception as error:
            problem = one_line(f"{type(error).__name__}: {error}")
            raise self._stop(f"The {which} one cannot be opened or read ({problem}).") from error

    def _stop(self, why: str) -> RemoteError:
        return leads_elsewhere(self._label, self._old, self._now, why)


def _repinned(record: Record, old_id: str, new_id: str) -> Record:
    remotes = {request: new_id if id == old_id else id for request, id in record.remotes.items()}
    children = tuple(_repinned(child, old_id, new_id) for child in record.children)
    return record._replace(remotes=remotes, children=children)


def _look(caller: Caller, bound: BoundStep, record: Record, *, by_result: bool) -> Sight:
    lookups, can = Lookups(caller), bound.can
    has_result = record.state is not State.CREATING
    if can.respell and has_result and not caller.left_remotes(bound) and lookups.respell(bound, record):
        return Sight.OURS
    if can.find and not can.is_draft and (can.has_name or not (by_result and can.read)):
        found = lookups.find_ours(bound)
        if found is None:
            return Sight.ABSENT
        if found.ours is None:
            return Sight.THERE
        if not found.ours:
            return Sight.FOREIGN
        bound.token = new_token()
        again = lookups.find(bound)
        return Sight.UNKNOWN if again and again.ours else Sight.OURS  # some steps say `ours` of any object
    if can.read and by_result and has_result:
        seen = lookups.look_until(bound, bound.lag_ends, lambda: caller.call(bound, "read", result_of(record)), bool)
        return Sight.THERE if seen else Sight.ABSENT
    return Sight.UNKNOWN
