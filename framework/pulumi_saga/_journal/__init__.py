"""Ledgers that Pulumi has not saved yet."""
