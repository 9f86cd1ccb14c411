"""moto's memory: the backend that a request reaches, copies of it, and having a copy answer in its place."""

import contextlib
import copy
import copyreg
import functools
import threading

_GLOBAL = ("iam", "route53")
_stand_in = threading.local()


def backend_of(request):
    from moto.backends import get_backend

    region = "global" if request.service in _GLOBAL else request.region
    return get_backend(request.service)[request.account][region]


def copy_of(backend):
    _teach_moto()
    # EC2 starts with a catalogue of images that would take most of the time, so copies share it.
    catalogue = [*getattr(backend, "amis", {}).values(), *getattr(backend, "snapshots", {}).values()]
    shared = {id(item): item for item in catalogue if getattr(item, "owner_id", None) != backend.account_id}
    # A KMS key's material never changes, and older versions of cryptography cannot copy it.
    if type(backend).__name__ == "KmsBackend":
        shared |= {id(key.private_key): key.private_key for key in backend.keys.values()}
    return copy.deepcopy(backend, shared)


@contextlib.contextmanager
def standing_in(duplicate):
    """In this thread alone, so that a test that reads moto's memory meanwhile sees the truth."""
    _stand_in.backend = duplicate
    try:
        yield
    finally:
        _stand_in.backend = None


@functools.cache
def _teach_moto():
    from moto.core.base_backend import AccountSpecificBackend
    from moto.ssm.models import ParameterDict

    look_up = AccountSpecificBackend.__getitem__

    def look_up_or_stand_in(backends, region):
        backend, duplicate = look_up(backends, region), getattr(_stand_in, "backend", None)
        is_its_copy = type(duplicate) is type(backend) and _place(duplicate) == _place(backend)
        return duplicate if is_its_copy else backend

    AccountSpecificBackend.__getitem__ = look_up_or_stand_in
    # `deepcopy` cannot copy these two by itself. A queue holds a condition.
    copyreg.pickle(threading.Condition, lambda _: (threading.Condition, ()))
    copyreg.pickle(ParameterDict, lambda old: (ParameterDict, _place(old), vars(old), None, iter(old.items())))


def _place(thing):
    return thing.account_id, thing.region_name
