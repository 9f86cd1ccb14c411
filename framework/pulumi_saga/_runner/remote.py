"""The changes that one record can go through. Each marks the ledger before its call, so the ledger is never wrong."""

from collections.abc import Callable
from typing import Any

from pulumi_saga._codec.secrets import one_line
from pulumi_saga._codec.values import Json
from pulumi_saga._errors import Abandoned, ClashError, DoubtError, ProgramError, RefusedError
from pulumi_saga._ledger.ledger import Ledger, Record, new_token
from pulumi_saga._model.step import Draft, Found, Step
from pulumi_saga._runner.calls import Caller, Site
from pulumi_saga._runner.outcome import Outcome
from pulumi_saga._runner.stored import encode_fields, encode_result, result_of, same, step_of


class Remote:
    def __init__(
        self,
        ledger: Ledger,
        caller: Caller,
        outcome: Outcome,
        draft: Callable[[], tuple[Step[Any], Any] | None] = lambda: None,
    ) -> None:
        self.ledger = ledger
        self.caller = caller
        self.outcome = outcome
        self._draft = draft

    def site(self, record: Record, step: Step[Any] | None = None) -> Site:
        return Site(record.key, step or step_of(record), record.token or record.id, self._draft())

    def find(self, site: Site) -> Found[Any] | None:
        return _checked(site, self.caller.call(site, "find")) if site.step.supports("find") else None

    def make(self, record: Record, site: Site, hook: str = "do", *args: object) -> Record:
        """Call `do` or `fork` for a record that is not in the ledger, and whose object `find` did not see."""
        step, record = site.step, self.ledger.put(record._replace(mark="doing", result=None))
        findable = step.supports("find") and not step.supports("idempotent")

        def look() -> Found[Any] | None:
            nonlocal record
            found = _checked(site, self.caller.once(site, "find"))
            if found and found.ours is False:
                site.unsure = False
                raise clash(step)
            if found and found.lost:
                self.caller.once(site, "undo", found.result)
                # A server that remembers idempotency keys would answer the old one with the object just removed.
                site.token = new_token()
                record = self.ledger.put(record._replace(token=site.token))
                return None
            return found

        def attempt() -> Any:
            resending = site.unsure and findable
            if resending and (found := look()):
                return found.result
            try:
                return self.caller.once(site, hook, *args)
            except Exception as error:
                # The first request may have landed only now, and be what the second collided with.
                if resending and isinstance(step.classify(error), RefusedError) and (found := look()):
                    return found.result
                raise

        try:
            result = self.caller.retrying(site, attempt, resend=findable or _resendable(step))
        except BaseException:
            if not site.unsure:
                self.ledger.drop(record)
            raise
        record = self._made(record, site, result)
        if not step.supports("find"):
            self.caller.sync()  # the result could not be had again
        return record

    def change(self, record: Record, fields: dict[str, Json]) -> Record:
        """Update the object to these fields, from whichever fields it has."""
        going_back = self.caller.rolling_back or same(fields, record.fields)
        if record.other is not None and not same(fields, record.other) and not same(fields, record.fields):
            record = self.change(
                record, record.fields
            )  # an update may send only what differs, so it needs a known start
        resending = record.other is not None and same(fields, record.other) and not self.caller.rolling_back
        old = record.other if record.other is not None and same(fields, record.fields) else record.fields
        site = self.site(record, step_of(record, fields))
        site.token = (resending and record.update_token) or new_token()
        # `fields` always holds the last ones that were meant to stay.
        kept, other = (fields, old) if going_back else (old, fields)
        marked = record._replace(fields=kept, other=other, mark="check")
        self.ledger.put(marked._replace(update_token=None if going_back else site.token))
        try:
            if site.step.supports("update"):
                result = self.caller.call(site, "update", step_of(record, old), result_of(record))
            else:
                result = self.caller.call(site, "do")
        except BaseException:
            if not site.unsure:
                self.ledger.put(record)
            raise
        try:
            encoded = encode_result(record.key, site.step, result)
        except ProgramError:
            if not self.caller.rolling_back:
                raise
            encoded = record.result  # the same mistake that started the rollback must not stop it
        return self.ledger.put(record._replace(fields=fields, result=encoded, mark=None, other=None, update_token=None))

    def remove(self, record: Record) -> None:
        site = self.site(record)
        if site.step.supports("undo"):
            self.ledger.put(record._replace(mark="open" if record.mark == "open" else "undoing"))
            try:
                self.caller.call(site, "undo", result_of(record))
            except BaseException:
                if not site.unsure:
                    self.ledger.put(record)
                raise
        self.ledger.drop(record)

    def wait(self, record: Record, step: Step[Any] | None = None) -> None:
        site = self.site(record, step)
        if site.step.supports("wait"):
            self.caller.wait(site, result_of(record))

    def read(self, record: Record, fields: dict[str, Json] | None = None, *, adopting: bool = False) -> Record | None:
        """The record as the remote has it, children included, or `None` when it is gone. The ledger is not touched."""
        site = self.site(record, step_of(record, fields))
        site.adopting = adopting
        if site.step.supports("read"):
            live = self.caller.call(site, "read", result_of(record))
            if live is None:
                return None
            if not (isinstance(live, tuple) and len(live) == 2 and type(live[0]) is type(site.step)):
                raise ProgramError(f"{type(site.step).__name__}.read must return (the live step, its result) or None.")
            record = record._replace(
                fields=encode_fields(record.key, live[0]), result=encode_result(record.key, site.step, live[1])
            )
        if record.children:
            draft = site.step, result_of(record)
            children = Remote(ledger_of(record.children), self.caller, self.outcome, lambda: draft)
            for child in record.children:
                if child.id in children.ledger.records:
                    children.accept(child, children.read(child))
            record = record._replace(children=tuple(children.ledger.ordered()))
        return record

    def accept(self, record: Record, live: Record | None) -> None:
        if live is None:
            self.ledger.drop(record)
        else:
            self.ledger.put(live)

    def settle(self, id: str) -> Record | None:
        """Learn what became of a marked record. Only an update whose outcome cannot be seen stays marked."""
        record = self.ledger.records.get(id)
        if record is None or record.mark is None:
            return record
        site = self.site(record)
        if record.mark == "doing":
            self._settle_doing(record, site)
        elif record.mark == "open" or (record.mark == "undoing" and not site.step.supports("read")):
            self.remove(record)
        elif record.other is None:
            self.accept(record, self._look_again(record._replace(mark=None), site))
        elif site.step.supports("read"):
            # `read` echoes what it cannot see, such as a password. Only two equal answers are certain.
            live, other = self.read(record), self.read(record, record.other)
            if live and other and same(live.fields, other.fields):
                live = live._replace(mark=None, other=None, update_token=None)
            elif live and other:
                live = live._replace(other=other.fields)
            self.accept(record, live)
        return self.ledger.records.get(id)

    def _look_again(self, record: Record, site: Site) -> Record | None:
        # With no `read`, `find` can still tell that a named object is gone.
        by_name = site.step.identity and site.step.supports("find") and not isinstance(site.step, Draft)
        if by_name and not site.step.supports("read") and self.find(site) is None:
            return None
        return self.read(record)

    def _settle_doing(self, record: Record, site: Site) -> None:
        step = site.step
        if step.supports("find"):
            found = self.find(site)
            if found is None or found.ours is False:
                return self.ledger.drop(record)
            if found.lost:
                self.caller.call(site, "undo", found.result)
                return self.ledger.drop(record)
            result = found.result
        elif isinstance(step, Draft) and _resendable(step):
            return self.ledger.drop(record)
        elif step.supports("idempotent"):
            try:
                result = self.caller.call(site, "do")
            except BaseException as error:
                if not self.caller.is_lasting(site, error):
                    raise
                raise self._doubt(record, step, "sending it again failed too") from None
        else:
            raise self._doubt(record, step, f"{type(step).__name__} has no find")
        try:
            made = self._made(record, site, result)
        except ProgramError:
            return None  # it has been removed again
        if made.mark == "open":
            self.remove(made)
        return None

    def _made(self, record: Record, site: Site, result: object) -> Record:
        try:
            encoded = encode_result(record.key, site.step, result)
        except ProgramError:
            # The result cannot be stored, so this is the last chance to use it.
            try:
                if site.step.supports("undo"):
                    self.caller.call(site, "undo", result)
                    self.outcome.rollback.append(f"{record.key}: undone")
            except Abandoned:
                raise
            except BaseException:
                self._doubt(record, site.step, "its result is unusable")
            self.ledger.drop(record)
            raise
        return self.ledger.put(record._replace(result=encoded, mark="open" if isinstance(site.step, Draft) else None))

    def _doubt(self, record: Record, step: Step[Any], why: str) -> DoubtError:
        self.ledger.drop(record)
        self.outcome.doubts.append(record)
        return DoubtError(f"{describe(step)} may have been made, and there is no way to tell: {why}.")


def ledger_of(records: tuple[Record, ...]) -> Ledger:
    ledger = Ledger()
    for record in records:
        ledger.put(record)
    return ledger


def describe(step: Step[Any]) -> str:
    names = step.identity or vars(step)
    parts = ", ".join(
        f"{name.lstrip('_')}={getattr(step, name)!r}" for name in names if getattr(step, name) is not None
    )
    return f"{type(step).__name__}({parts})"


def clash(step: Step[Any]) -> ClashError:
    return ClashError(
        f"{one_line(describe(step), 200)} already exists and was not made by this resource. If you renamed the "
        "resource or its class, give it `aliases`. Otherwise choose another name, remove that object or, where the "
        "resource offers that, adopt it (a step does with adopt=True)."
    )


def _resendable(step: Step[Any]) -> bool:
    return not step.supports("undo") if isinstance(step, Draft) else step.supports("idempotent")


def _checked(site: Site, found: object) -> Found[Any] | None:
    if found is None or isinstance(found, Found):
        return found
    raise ProgramError(f"{type(site.step).__name__}.find must return Found(result) or None.")
