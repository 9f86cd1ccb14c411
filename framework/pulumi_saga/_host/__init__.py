"""Serves composites to the Pulumi engine."""
