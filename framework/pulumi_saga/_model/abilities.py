"""What a step can do. This is the only place that asks a step, so everything else reads plain attributes."""

from typing import Any, NamedTuple

from pulumi_saga._model.step import Draft, Probe, Step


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

    @property
    def change_in_place(self) -> bool:
        return self.update or self.idempotent

    @property
    def resend_blindly(self) -> bool:
        """Whether a create whose reply was lost may be sent again without looking first."""
        if self.is_draft:
            return not self.undo  # a spare draft that cannot be deleted is taken to be harmless
        return self.idempotent


def abilities_of(step: Step[Any]) -> Abilities:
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
    )


def abilities_in_preview(step: Step[Any]) -> Abilities:
    """For a step with unknown fields. `supports` may look at those, so only what the class says is filled in."""
    return Abilities(
        is_probe=isinstance(step, Probe),
        is_draft=isinstance(step, Draft),
        has_name=bool(step.identity),
        delete_first=type(step).delete_first,
    )


def is_runnable(step: object) -> bool:
    return isinstance(step, Step) and step.supports("do")
