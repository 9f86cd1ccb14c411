"""The record of what exists, as pure data, and what becomes of a record that leaves it."""
