"""Serves composites through the dynamic provider host of the Python SDK."""
