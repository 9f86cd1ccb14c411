"""Steps that need no API: running a program, and generating a secret."""

from pulumi_saga.steps._command import Command
from pulumi_saga.steps._generated_secret import Generated, GeneratedSecret

__all__ = ["Command", "Generated", "GeneratedSecret"]
