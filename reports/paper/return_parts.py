"""The charts and tables of the exhibits on returns. Each takes one sample's backtests, by model."""

from __future__ import annotations

from collections.abc import Mapping

import pandas as pd

from switchnet.reports.html import charts
from switchnet.reports.html.charts import Labels
from switchnet.reports.html.layout import Table, formatted
from switchnet.reports.paper.exhibits import COLOURS, Part
from switchnet.reports.paper.published import BY_YEAR, INSIDE, MEAN, MODELS, OUTSIDE, published_gap
from switchnet.reports.results import ModelResult
from switchnet.reports.significance import mean_test
from switchnet.reports.stats import attribution
from switchnet.reports.stats.performance import FIGURES, HEADLINE, Figure, by_year, growth, summarise, total_return
from switchnet.reports.words import p_value, span

Books = Mapping[str, ModelResult]
PAIRS = (
    ("switching", "resnet"),
    ("switching", "attention"),
    ("switching", "ann"),
    ("switching", "linear"),
    ("attention", "ann"),
    ("attention", "linear"),
)
"""Each model that should win out of sample, with the one that it should beat."""

_RETURN = Figure("Return", ".2%")
_MISPRINT = (
    "Table III prints a Sharpe of 2.40 for the linear model in 2017, when Table II has it lose 1.95%. Both cannot be "
    "right. They are quoted as printed: with -2.40 its mean would be -0.27, not 0.69."
)


def monthly_gaps(books: Books, winner: str, loser: str) -> pd.Series:
    """Each month's return of the winner less the loser's, as a yearly rate. Empty if either model was not run."""
    if winner not in books or loser not in books:
        return pd.Series(index=pd.DatetimeIndex([]), dtype=float)

    def monthly(name: str) -> pd.Series:
        return books[name].returns["net"].resample("ME").apply(total_return)

    return 12 * (monthly(winner) - monthly(loser)).dropna()


def _file_name(stem: str, sample: str) -> str:
    return f"{stem}_{sample.replace(' ', '_')}"


def profit(books: Books, sample: str) -> Part:
    curves = pd.DataFrame({name: growth(book.returns["net"]) - 1 for name, book in books.items()})
    notes = []
    if sample == INSIDE:
        notes.append("The first fit, trading the days that it learnt from. Nobody could have earned this.")
    notes += [f"{name} was ruined, and ends early." for name, book in books.items() if book.ruined]
    labels = Labels(f"Profit {sample}", span(curves.index), "Cumulative return", percent=True, note=" ".join(notes))
    return Part(charts.lines(labels, curves, COLOURS), _file_name("profit", sample), curves)


def headline(books: Books) -> Part:
    summaries = {name: summarise(book) for name, book in books.items()}
    numbers = pd.DataFrame.from_dict(summaries, orient="index")[list(HEADLINE)].astype(float)
    cells = formatted(numbers, {key: FIGURES[key] for key in HEADLINE}).rename_axis("Model")
    note = "Sharpe pools all the days. The paper's Sharpe is the mean yearly one."
    table = Table("Out of sample, after costs", cells, note, COLOURS, wide=True)
    return Part(table, "summary", numbers.rename_axis("model"))


def _yearly(books: Books, sample: str, key: str, figure: Figure, note: str, beside_paper: bool) -> Part:
    """A row for each year and one for their mean. A model's published column follows our own."""
    ours = {name: by_year(book.returns["net"], book.year)[key] for name, book in books.items()}
    numbers = pd.DataFrame(ours).rename(index=str)
    numbers.loc[MEAN] = numbers.mean()
    if beside_paper:
        numbers = numbers.join(BY_YEAR[key, sample].add_suffix(" (paper)"), how="outer")
    order = [column for name in MODELS for column in (name, f"{name} (paper)") if column in numbers]
    numbers = numbers[order].sort_index()
    cells = numbers.map(figure).rename_axis("Year")
    table = Table(f"{figure.label} by year, {sample}", cells, note, COLOURS, wide=beside_paper)
    return Part(table, _file_name(key, sample), numbers.rename_axis("year"))


def yearly_returns(books: Books, sample: str, beside_paper: bool) -> Part:
    note = "A part year is not annualised, and counts whole in the mean."
    return _yearly(books, sample, "return", _RETURN, note, beside_paper)


def yearly_sharpes(books: Books, sample: str, beside_paper: bool) -> Part:
    note = _MISPRINT if beside_paper and sample == OUTSIDE else ""
    return _yearly(books, sample, "sharpe", FIGURES["sharpe"], note, beside_paper)


def t_tests(books: Books, beside_paper: bool) -> Part:
    rows = {}
    for winner, loser in PAIRS:
        months = monthly_gaps(books, winner, loser)
        if months.empty:
            continue
        test = mean_test(months)
        rows[f"{winner} less {loser}"] = {
            "gap": test.value,
            "t": test.t,
            "p": test.p,
            "months": len(months),
            "published_gap": published_gap(winner, loser) if beside_paper else float("nan"),
        }
    numbers = pd.DataFrame.from_dict(rows, orient="index")
    figures = {"gap": Figure("Gap a year", ".2%")}
    note = (
        f"Newey-West tests on {numbers['months'].max()} monthly returns, two-sided. The gap is 12 times their mean. "
        "The paper reports p below 0.10 for attention against ann and linear, and prints no t."
    )
    if beside_paper:
        figures["published_gap"] = Figure("Gap (paper)", ".2%")
        note += " Its gap is that of its mean yearly returns."
    figures["t"] = Figure("t", ".2f")
    cells = formatted(numbers, figures).assign(p=numbers["p"].map(p_value)).rename_axis("Pair")
    return Part(Table("Paired t-tests, out of sample", cells, note, wide=True), "t_tests", numbers.rename_axis("pair"))


def groups(books: Books, sample: str, stocks: pd.Series) -> Part:
    """`stocks` counts each group's stocks on one day. That day is the Series' name."""
    rates = pd.DataFrame(
        {
            name: attribution.by_sector(book.sectors, len(book.returns), book.year)
            for name, book in books.items()
            if book.sectors is not None
        }
    )
    rates = rates.reindex(rates.index.union(stocks.index)).fillna(0).rename_axis("group")
    counts = stocks.reindex(rates.index, fill_value=0)
    cells = pd.concat([rates, rates.sum().to_frame("All groups").T]).map(_RETURN).rename_axis("Group")
    cells.insert(0, f"Stocks on {stocks.name}", [f"{count:,}" for count in (*counts, counts.sum())])
    year = next(iter(books.values())).year
    note = f"Each group's part of the book's gross return a year ({year:g} times the daily mean). "
    note += "Groups get equal capital."
    table = Table(f"Return by group, {sample}", cells, note, COLOURS, wide=True)
    return Part(table, _file_name("groups", sample), rates.assign(names=counts))
