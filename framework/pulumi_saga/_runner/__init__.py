"""Brings a ledger to the steps that a function declares. Knows nothing of Pulumi."""
