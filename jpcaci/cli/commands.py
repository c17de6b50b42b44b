"""The commands, gathered into one application."""

import typer

from jpcaci.cli import coverage, diagnostics, intervals, rotation

app = typer.Typer(
    help="How far to trust a principal component analysis.",
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    intervals.ci,
    coverage.coverage,
    rotation.rotate,
    diagnostics.influence,
    diagnostics.clafic,
):
    app.command()(command)
