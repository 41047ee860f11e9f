"""`bnscore regress`: fit a Bayesian linear regression, rank its bases, or select its inputs."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

from bnscore import lazy
from bnscore.cli.options.file_options import Data, FileOptions, Names, sizes_in, split_names
from bnscore.cli.options.model_options import Seed
from bnscore.cli.output import OutputOptions, output_option, write_csv
from bnscore.core.arguments import check_choice
from bnscore.core.choices import Intercept, Solver
from bnscore.core.errors import BnscoreError
from bnscore.core.names import match_name, match_names

if TYPE_CHECKING:
    import pandas as pd

BY_DEGREE = ("legendre", "polynomial")
BY_COUNT = ("gaussian", "sigmoid")
BASES = ("linear", *BY_DEGREE, *BY_COUNT)


@dataclass(frozen=True)
class RegressOutputOptions(OutputOptions):
    output: Annotated[
        list[str] | None,
        output_option("a figure (.svg .png .pdf), or the predictions of --predict (.csv)"),
    ] = None


def regress(
    data: Data,
    *,
    target: Annotated[
        str, Option(help="The response. The other columns are the predictors (inputs).")
    ],
    factors: Annotated[
        Names, Option(help="Columns of numbers that are categorical. Text is a factor in any case.")
    ] = None,
    select: Annotated[
        bool, Option("--select", help="Say which inputs matter, by ranking their subsets.")
    ] = False,
    basis: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help=f"One of {', '.join(BASES)}; by default linear, or legendre "
            "with --degree, or gaussian with --count.",
        ),
    ] = None,
    degree: Annotated[
        str | None,
        Option(
            metavar="K|J-K",
            help="A degree, or a range such as 0-9 to rank by evidence.",
        ),
    ] = None,
    count: Annotated[
        str | None, Option(metavar="K|J-K", help="The number of bumps or steps, or a range.")
    ] = None,
    width: Annotated[
        float | None, Option(help="Their width, as a fraction of the input's range.")
    ] = None,
    intercept: Annotated[Intercept, Option(help="The constant's prior.")] = "free",
    alpha: Annotated[
        float | None, Option(help="Fix the prior precision of the coefficients.")
    ] = None,
    beta: Annotated[float | None, Option(help="Fix the precision of the noise.")] = None,
    solver: Annotated[
        Solver | None,
        Option(
            help="How to estimate alpha and beta, by default global; integrate averages over "
            "their posterior."
        ),
    ] = None,
    effort: Annotated[float, Option(help="Multiplies the work of --select.")] = 1.0,
    seed: Seed = 0,
    predict: Annotated[
        str | None, Option(metavar="FILE", help="Predict for these rows; -o FILE.csv saves that.")
    ] = None,
    level: Annotated[float, Option(help="The level of the prediction intervals.")] = 0.95,
    out: RegressOutputOptions,
    figure: Annotated[
        str | None, Option(metavar="KIND", help="What -o draws: fit, coefficients, and others.")
    ] = None,
    missing: Annotated[
        Literal["error", "drop"], Option(help="A missing cell is an error, or drops its row.")
    ] = "error",
    file: FileOptions,
) -> None:
    """Fit a Bayesian linear regression, or select its predictors.

    A range of models is ranked, and predicts by their average.

    Example: bnscore regress curve.csv --target t --degree 0-9 --predict new.csv
    """
    out.check([data, predict])
    if out.others and predict is None:
        raise BnscoreError("-o takes a figure (.svg, .png, .pdf) or, with --predict, a CSV file.")
    candidates = _bases(basis, degree, count, width)
    if select and (len(candidates) > 1 or alpha or beta or solver not in (None, "integrate")):
        raise BnscoreError(
            "--select sums over α and β, for one basis: it takes no range, --alpha, --beta or "
            "other --solver."
        )
    table = file.read_mended(data, also=[target])
    if missing == "drop":
        table = table.handle_missing("drop")
    target = match_name(target, table.names, "--target names")
    x = table.select(drop=[target])
    t = table.select([target])
    factor_names = split_names(factors, x.names)
    x = lazy.without_identifiers(x, factor_names)

    shared: dict[str, Any] = {"intercept": intercept, "factors": factor_names}
    result: lazy.InputSelection | lazy.RegressionFit | lazy.ModelComparison
    if select:
        (only_basis,) = candidates.values()
        result = lazy.select_inputs(x, t, basis=only_basis, effort=effort, seed=seed, **shared)
    else:
        shared |= {"alpha": alpha, "beta": beta, "solver": solver or "global"}
        result = _fit_each(x, t, candidates, shared)

    answers = []
    if predict is None:
        out.show(result)
    else:
        new = _read_new_rows(predict, file, x.names, drop_missing=missing == "drop")
        lazy.warn_of_extrapolation(x, new, factor_names)
        predictions = result.predict(new).table(level)
        out.show(result, predictions=predictions, level=level)
        caption = f"Predictions of {target}, with {level:.0%} intervals"
        answers = _write_predictions(new, predictions, caption, out)
    out.save(result, figure=figure or (None if select else "fit"), answers=answers)


def _bases(
    basis: str | None, degree: str | None, count: str | None, width: float | None
) -> dict[int, lazy.Basis]:
    """The bases that the options ask for, by their degree or their count."""
    if degree:
        default = "legendre"
    elif count:
        default = "gaussian"
    else:
        default = "linear"
    name = check_choice("basis", basis or default, BASES)
    degree_fits = bool(degree) == (name in BY_DEGREE)
    count_fits = bool(count) == (name in BY_COUNT)
    width_fits = width is None or name in BY_COUNT
    if not (degree_fits and count_fits and width_fits):
        raise BnscoreError(
            "legendre and polynomial need --degree; gaussian and sigmoid need --count, and take "
            "--width; linear takes none of these."
        )
    if degree:
        by_degree = lazy.LegendreBasis if name == "legendre" else lazy.PolynomialBasis
        return {k: by_degree(k) for k in sizes_in("degree", degree, lazy.MAX_DEGREE)}
    if count:
        by_count = lazy.GaussianBasis if name == "gaussian" else lazy.SigmoidBasis
        return {k: by_count(k, width=width) for k in sizes_in("count", count, lazy.MAX_CENTRES)}
    return {1: lazy.LinearBasis()}


def _fit_each(
    x: lazy.SourcedFrame,
    t: lazy.SourcedFrame,
    bases: dict[int, lazy.Basis],
    options: dict[str, Any],
) -> lazy.RegressionFit | lazy.ModelComparison:
    """The fit of a single basis, or the ranking of several."""
    fits = {
        size: lazy.fit_regression(x, t, basis=basis, **options) for size, basis in bases.items()
    }
    if len(fits) > 1:
        return lazy.compare_models(fits)
    (fit,) = fits.values()
    return fit


def _read_new_rows(
    path: str, file: FileOptions, inputs: list[str], *, drop_missing: bool
) -> lazy.SourcedFrame:
    """Read the columns of the fit's `inputs` from the file of --predict."""
    rows = file.read_whole(path, is_main=False)
    rows.warn_of_skipped_lines()
    columns = match_names(inputs, rows.names, f"{path}: the fit has the input")
    rows = rows.select(columns.values())
    return rows.handle_missing("drop") if drop_missing else rows


def _write_predictions(
    rows: lazy.SourcedFrame, predictions: pd.DataFrame, caption: str, out: OutputOptions
) -> list[lazy.TextTable]:
    """Save or print the predictions beside their rows. Return the tables for a report."""
    import pandas as pd

    combined = pd.concat([rows.frame.reset_index(drop=True), predictions], axis=1)
    for path in out.others:
        write_csv(combined, path)
    is_printed = not out.json and not out.others
    if not is_printed and not out.report:
        return []
    table = lazy.TextTable.of_columns(caption, combined)
    if is_printed:
        print(f"\n{table.text(None)}")
    return [table]
