"""The commands `ci` and `coverage`."""

from pathlib import Path
from typing import Annotated

import pandas as pd
from typer import Option

from jpcaci.analysis import populations
from jpcaci.analysis.coverage import CoverageStudy, coverage_study
from jpcaci.analysis.intervals import DEFAULT_STATISTICS, confidence_intervals
from jpcaci.analysis.populations import Population
from jpcaci.cli import options
from jpcaci.cli.format import Format, reads_files
from jpcaci.cli.reading import read_covariance, read_table
from jpcaci.cli.writing import Destinations, show

_STUDY_METHODS = ("normal", "normal_log", "normal_oracle", "percentile", "bca", "envelope")
_STUDY_ROWS = 200


@reads_files
def ci(
    form: Format,
    file: options.File,
    method: options.Methods = None,
    statistic: options.Statistics = None,
    components: options.Components = None,
    standardize: options.Standardize = False,
    level: options.Level = 0.95,
    resamples: options.Resamples = 1999,
    seed: options.Seed = 0,
    alternative: options.Alternative = "two-sided",
    simultaneous: options.Simultaneous = False,
    output: options.Output = None,
    plot: options.Plot = None,
) -> None:
    """Confidence intervals for the eigenvalues and eigenvectors of a data set."""
    destinations = Destinations(output, plot).check(file)
    data, _ = read_table(file, form)
    result = confidence_intervals(
        data,
        statistic or DEFAULT_STATISTICS,
        method or "envelope",
        components,
        standardize,
        level,
        resamples,
        seed,
        alternative=alternative,
        simultaneous=simultaneous,
    )
    destinations.save(result)
    show(result.heading(), result.to_frame())


@reads_files
def coverage(
    form: Format,
    data: Annotated[
        Path | None,
        Option(exists=True, dir_okay=False, help="Simulate from the rows of this file."),
    ] = None,
    covariance: Annotated[
        Path | None,
        Option(exists=True, dir_okay=False, help="Simulate from this covariance matrix."),
    ] = None,
    population: Annotated[
        str | None,
        Option(help="normal, t or exponential, with the covariance given or the data's."),
    ] = None,
    df: Annotated[
        float | None, Option(help="Degrees of freedom of the t population; 8 by default.")
    ] = None,
    n: Annotated[
        int | None, Option("--n", help="Rows in each sample: those of --data, or else 200.")
    ] = None,
    method: options.Methods = None,
    statistic: options.Statistics = None,
    components: options.Components = None,
    standardize: options.Standardize = False,
    level: options.Level = 0.95,
    simulations: Annotated[int, Option(help="Simulated samples.")] = 1000,
    resamples: options.Resamples = 1000,
    seed: options.Seed = 0,
    alternative: options.Alternative = "two-sided",
    simultaneous: options.Simultaneous = False,
    output: options.Output = None,
    plot: options.Plot = None,
) -> None:
    """How often the intervals hold the truth. By default, Matsushita's study, and `envelope`."""
    destinations = Destinations(output, plot).check(data, covariance)
    if data and covariance:
        raise ValueError("--data and --covariance each give the population; pass only one.")
    if df is not None and population != "t":
        raise ValueError("--df belongs to the t population; add --population t.")
    rows = _STUDY_ROWS
    if data:
        table, _ = read_table(data, form)
        source, rows = populations.empirical(table), len(table)
    else:
        source = (
            populations.normal(read_covariance(covariance, form))
            if covariance
            else populations.matsushita()
        )
    study = coverage_study(
        _reshaped(source, population, 8 if df is None else df),
        rows if n is None else n,
        statistic or DEFAULT_STATISTICS,
        method or _STUDY_METHODS,
        components,
        standardize,
        level,
        simulations,
        resamples,
        seed,
        alternative=alternative,
        simultaneous=simultaneous,
    )
    destinations.save(study)
    _show_study(study)


def _reshaped(source: Population, shape: str | None, df: float) -> Population:
    """A population of that shape with the covariance of `source`."""
    matrix = pd.DataFrame(source.covariance, columns=list(source.variables))
    match shape:
        case None:
            return source
        case "normal":
            return populations.normal(matrix)
        case "t":
            return populations.student_t(matrix, df)
        case "exponential":
            return populations.exponential(matrix)
    raise ValueError(f"--population {shape} is unknown; use normal, t or exponential.")


def _show_study(study: CoverageStudy) -> None:
    table = study.to_frame()
    by_method = {
        name: part.reset_index(drop=True) for name, part in table.groupby("method", sort=False)
    }
    if len(by_method) == 1:
        show(study.heading(), table)
        return
    cells = next(iter(by_method.values()))[["statistic", "component", "variable", "truth"]]
    show(
        study.heading(),
        cells.assign(
            **{name: part["coverage"].map("{:.3f}".format) for name, part in by_method.items()}
        ),
    )
    worst = table.sort_values("coverage", kind="stable").groupby("method").head(1).sort_index()
    show("\nEach method's worst cell (--output has these columns for every cell)", worst)
