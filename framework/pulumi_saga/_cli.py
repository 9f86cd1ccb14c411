"""The `pulumi-saga` command."""

import click

from pulumi_saga._explain.command import explain
from pulumi_saga._journal_cli.commands import journal


@click.group(commands=[explain, journal], context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="pulumi-saga")
def main() -> None:
    """Explain a failed Pulumi operation, or decide on what an interrupted one left."""
