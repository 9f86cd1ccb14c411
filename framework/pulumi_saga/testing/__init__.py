"""Runs composites in process, and proves that they roll back."""

from pulumi_saga._service.failure import OperationError
from pulumi_saga.testing._findings import Finding, SweepError
from pulumi_saga.testing._harness import Harness, KilledError
from pulumi_saga.testing._sweep import sweep

__all__ = ["Finding", "Harness", "KilledError", "OperationError", "SweepError", "sweep"]
