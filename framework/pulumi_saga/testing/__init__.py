"""Runs composites in process, and proves that they roll back."""

from pulumi_saga._service.service import OperationError
from pulumi_saga.testing._harness import Harness
from pulumi_saga.testing._sweep import Finding, SweepError, sweep

__all__ = ["Finding", "Harness", "OperationError", "SweepError", "sweep"]
