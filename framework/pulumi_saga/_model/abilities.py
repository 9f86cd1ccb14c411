"""What a step can do. This is the only place that asks a step, so everything else reads plain attributes."""

import dataclasses
from collections.abc import Collection
from datetime import timedelta
from typing import Any, NamedTuple

from pulumi_saga._codec.names import per_class
from pulumi_saga._model.members import has_attribute, has_expires, has_method, member_fields
from pulumi_saga._model.step import Draft, Listing, Probe, Step


class Abilities(NamedTuple):
    is_probe: bool
    is_draft: bool
    has_name: bool
    """Its fields name the object. Otherwise the server does, and the key tracks it."""
    undo: bool = False
    update: bool = False
    find: bool = False
    read: bool = False
    wait: bool = False
    idempotent: bool = False
    delete_first: bool = False
    locate: bool = False
    holds_data: bool = False
    replace_on: tuple[str, ...] = ()
    member_fields: tuple[str, ...] = ()
    """They speak to the runner, and say nothing of the object."""
    respell: bool = False
    checks_owner: bool = False
    """Its `update`, `undo` and `read` tell its own object from a stranger's, so the runner need not look first."""
    lag: float = 0
    declares_lag: bool = False
    """Also for a lag of zero."""
    heeds_lag: bool = False
    """Its `undo` does not take "not found" for success while `ctx.just_written`."""
    can_resend: bool = True
    expires: bool = False
    refreshes: bool = False
    is_listing: bool = False

    @property
    def change_in_place(self) -> bool:
        return self.update or self.idempotent

    @property
    def can_replace(self) -> bool:
        """Whether a change can make a new object. Two objects cannot have one name at once."""
        return self.delete_first or not self.has_name

    def only_records(self, changed_fields: Collection[str]) -> bool:
        """Whether a change to these fields is stored with no call."""
        if all(name in self.member_fields for name in changed_fields):
            return True
        is_outside_replace_on = bool(self.replace_on) and set(self.replace_on).isdisjoint(changed_fields)
        return self.can_replace and is_outside_replace_on and not self.change_in_place

    @property
    def may_have_mark(self) -> bool:
        """Whether `find` may be able to tell our object from a later one of the same name."""
        return self.find and self.has_name and not self.is_draft and not self.checks_owner

    @property
    def writes_blind(self) -> bool:
        """Whether `do` may overwrite an object that exists, with nothing to tell."""
        return self.idempotent and not self.find

    @property
    def resend_blindly(self) -> bool:
        """Whether a create whose reply was lost may be sent again without looking first."""
        if self.is_draft:
            return not self.undo  # a spare draft that cannot be deleted is taken to be harmless
        return self.idempotent


NO_OBJECT = Abilities(is_probe=True, is_draft=False, has_name=False)


class _Members(NamedTuple):
    locate: bool
    holds_data: bool
    """Whether the class has the member. It may be a property."""
    lag: bool
    replace_on: tuple[str, ...]
    fields: tuple[str, ...]
    expires: bool
    refreshes: bool


_of_classes: dict[type, Abilities] = {}


def abilities_of(step: Step[Any]) -> Abilities:
    cls = type(step)
    if cls in _of_classes:
        return _of_classes[cls]
    can = _ask(step)
    members = _members_of(cls)
    fields_may_decide = cls.supports is not Step.supports or members.holds_data or members.lag or members.refreshes
    if not fields_may_decide:
        _of_classes[cls] = can
    return can


def _ask(step: Step[Any]) -> Abilities:
    members = _members_of(type(step))
    lag = _seconds(getattr(step, "lag", None)) if members.lag else None
    return Abilities(
        is_probe=isinstance(step, Probe),
        is_draft=isinstance(step, Draft),
        has_name=bool(step.identity),
        undo=step.supports("undo"),
        update=step.supports("update"),
        find=step.supports("find"),
        read=step.supports("read"),
        wait=step.supports("wait"),
        idempotent=step.supports("idempotent"),
        delete_first=step.supports("delete_first"),
        locate=members.locate,
        holds_data=members.holds_data and getattr(step, "holds_data", None) is True,
        replace_on=members.replace_on,
        member_fields=members.fields,
        respell=type(step)._saga_respell is not Step._saga_respell,
        checks_owner=step._saga_checks_owner,
        lag=lag or 0,
        declares_lag=lag is not None,
        heeds_lag=step._saga_heeds_lag,
        can_resend=step._saga_can_resend(),
        expires=members.expires and not isinstance(step, Draft),
        refreshes=members.refreshes and getattr(step, "refreshes", None) is True,
        is_listing=isinstance(step, Listing),
    )


def _seconds(lag: object) -> float | None:
    """`None` for what is no length of time, and so has a meaning of the class's own."""
    if isinstance(lag, timedelta):
        lag = lag.total_seconds()
    if isinstance(lag, int | float) and not isinstance(lag, bool) and lag >= 0:
        return lag
    return None


def abilities_in_preview(step: Step[Any]) -> Abilities:
    """For a step with unknown fields. `supports` may look at those, so only what the class says is filled in."""
    return Abilities(
        is_probe=isinstance(step, Probe),
        is_draft=isinstance(step, Draft),
        has_name=bool(step.identity),
        delete_first=type(step).delete_first,
        replace_on=_members_of(type(step)).replace_on,
        is_listing=isinstance(step, Listing),
    )


def has_locate(cls: type) -> bool:
    return _members_of(cls).locate


@per_class
def _members_of(cls: type) -> _Members:
    replace_on = getattr(cls, "replace_on", None) if has_attribute(cls, "replace_on") else None
    fields = [field.name for field in dataclasses.fields(cls)]
    if not isinstance(replace_on, tuple) or not all(name in fields for name in replace_on):
        replace_on = ()
    return _Members(
        locate=has_method(cls, "locate", arguments=2),
        holds_data=has_attribute(cls, "holds_data"),
        lag=has_attribute(cls, "lag"),
        replace_on=replace_on,
        fields=member_fields(cls),
        expires=has_expires(cls),
        refreshes=issubclass(cls, Probe) and has_attribute(cls, "refreshes"),
    )


def is_runnable(step: object) -> bool:
    return isinstance(step, Step) and step.supports("do")
