"""Brings a ledger to the steps that a function names. Knows nothing of Pulumi."""
