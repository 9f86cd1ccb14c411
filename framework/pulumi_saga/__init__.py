"""Pulumi resources made of several API calls, with rollback."""

from pulumi_saga._codec.annotations import Secret
from pulumi_saga._codec.secrets import mark_secret
from pulumi_saga._dynamic.composite import Composite
from pulumi_saga._dynamic.traced import TracedProvider, Transaction, transaction
from pulumi_saga._errors import ProgramError, RefusedError, SagaError, TransientError, UncertainError
from pulumi_saga._model.args import Arg, Args, Connection, ListArg, MapArg, arg
from pulumi_saga._model.context import Context
from pulumi_saga._model.saga import DraftBlock, Saga
from pulumi_saga._model.step import Draft, Found, Listing, Probe, Retry, Step
from pulumi_saga._stored_paths import keep_stored_paths as _keep_stored_paths

__all__ = [
    "Arg",
    "Args",
    "Composite",
    "Connection",
    "Context",
    "Draft",
    "DraftBlock",
    "Found",
    "ListArg",
    "Listing",
    "MapArg",
    "Probe",
    "ProgramError",
    "RefusedError",
    "Retry",
    "Saga",
    "SagaError",
    "Secret",
    "Step",
    "TracedProvider",
    "Transaction",
    "TransientError",
    "UncertainError",
    "arg",
    "mark_secret",
    "transaction",
]

_keep_stored_paths(__all__)
