"""The placeholder for a value that is not known until `up`."""

from collections.abc import Iterable
from typing import Any, NoReturn


class Inspected(BaseException):
    """`steps` looked at a placeholder, so the plan ends here. Not an `Exception`, so `steps` cannot swallow it."""


class Pending:
    """Can be passed on, and so can its parts. Any decision based on it raises `Inspected`."""

    def _derive(self, *_: object) -> "Pending":
        return self

    def _inspect(self, *_: object) -> NoReturn:
        raise Inspected

    def __getattr__(self, name: str) -> "Pending":
        if name.startswith("_"):
            raise AttributeError(name)
        return self

    def __repr__(self) -> str:
        raise Inspected

    __getitem__ = __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __rtruediv__ = _derive
    __bool__ = __len__ = __iter__ = __contains__ = __call__ = __fspath__ = __int__ = __float__ = __index__ = _inspect
    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __hash__ = __str__ = __bytes__ = __format__ = _inspect


PENDING = Pending()


def has_pending(value: Any) -> bool:
    """For JSON."""
    if type(value) is dict:
        items: Iterable[Any] = value.values()
    elif type(value) is list:
        items = value
    else:
        return value is PENDING
    for item in items:  # noqa: SIM110 (`any` takes twice as long, and this runs for every field of every step)
        if type(item) is not str and has_pending(item):
            return True
    return False
