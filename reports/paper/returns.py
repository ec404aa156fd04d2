"""The exhibits on returns: Tables II, III and VI, Figure 5, the t-tests, and the slides' Strategy 2."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import pandas as pd

from switchnet.reports.html import charts
from switchnet.reports.html.charts import Labels, assign_colours
from switchnet.reports.html.layout import Chart, Section, Table, formatted
from switchnet.reports.paper.claims import Claim, Interval
from switchnet.reports.paper.exhibits import Exhibit, skipped
from switchnet.reports.paper.published import BY_YEAR, INSIDE, MEAN, OUTSIDE
from switchnet.reports.results import ModelResult
from switchnet.reports.run.verdict import p_value
from switchnet.reports.significance import mean_test
from switchnet.reports.stats.performance import (
    FIGURES,
    HEADLINE,
    YEAR,
    Figure,
    by_year,
    growth,
    summarise,
    total_return,
)

MODELS = ("switching", "resnet", "attention", "ann", "linear")
COLOURS = dict(zip(MODELS, assign_colours(MODELS), strict=True))
Books = Mapping[str, ModelResult]

_RETURN = Figure("Return", ".2%")
_GAP = Figure("Gap in return a year, out of sample", ".2%")
_PAIRS = (*(("switching", rival) for rival in MODELS[1:]), ("attention", "ann"), ("attention", "linear"))
_ODDITY = (
    "Table III prints a Sharpe of 2.40 for the linear model in 2017, when Table II has it lose 1.95%. Both cannot be "
    "right. They are quoted as printed: with -2.40 its mean would be -0.27, not 0.69."
)


@dataclass(frozen=True, eq=False)
class Strategy:
    """Every model's backtest under one way of ranking, by sample. Without any, `reason` says why."""

    books: Mapping[str, Books] = field(default_factory=dict)
    reason: str = ""

    def monthly_gaps(self, winner: str, loser: str, sample: str = OUTSIDE) -> pd.Series:
        """Times 12. Empty if either model was not run."""
        books = self.books.get(sample, {})
        if not {winner, loser} <= books.keys():
            return pd.Series(index=pd.DatetimeIndex([]), dtype=float)
        first, second = (books[name].returns["net"].resample("ME").apply(total_return) for name in (winner, loser))
        return 12 * (first - second).dropna()


def _published_gap(winner: str, loser: str, year: str = MEAN) -> float:
    printed = BY_YEAR["return", OUTSIDE].loc[year]
    return float(printed[winner] - printed.get(loser, math.nan))


def _gap(months: pd.Series) -> Interval:
    return Interval.of(mean_test(months), len(months))


def _yearly(books: Books, figure: str, printed: pd.DataFrame) -> pd.DataFrame:
    """[year and their mean, model], each published column after ours."""
    ours = pd.DataFrame({name: by_year(book.returns["net"])[figure] for name, book in books.items()}).rename(index=str)
    ours.loc[MEAN] = ours.mean()
    table = ours.join(printed.add_suffix(" (paper)"), how="outer").sort_index()
    return table[[column for name in MODELS for column in (name, f"{name} (paper)") if column in table]]


def _sample_blocks(
    books: Books, sample: str, prefix: str, published: bool
) -> tuple[list[Chart | Table], dict[str, pd.DataFrame]]:
    nets = pd.DataFrame({name: growth(book.returns["net"]) - 1 for name, book in books.items()})
    period = f"{nets.index[0]:%Y-%m-%d} to {nets.index[-1]:%Y-%m-%d}"
    note = "The first fit, trading the days that it learnt from. Nobody could have earned this." * (sample == INSIDE)
    note += "".join(f" {name} was ruined, and ends early." for name, book in books.items() if book.ruined)
    labels = Labels(f"Profit {sample}", period, "Cumulative return", True, note)
    blocks: list[Chart | Table] = [charts.lines(labels, nets, COLOURS)]
    stem = sample.replace(" ", "_")
    tables = {f"{prefix}_profit_{stem}": nets.reset_index()}
    for key, figure in (("return", _RETURN), ("sharpe", FIGURES["sharpe"])):
        table = _yearly(books, key, BY_YEAR[key, sample] if published else pd.DataFrame(index=pd.Index([], dtype=str)))
        note = "A part year is not annualised, and counts whole in the mean."
        if key == "sharpe":
            note = _ODDITY * (published and sample == OUTSIDE)
        cells = table.map(figure).rename_axis("Year")
        blocks.append(Table(f"{figure.label} by year, {sample}", cells, note, COLOURS, wide=published))
        tables[f"{prefix}_{key}_{stem}"] = table.rename_axis("year").reset_index()
    return blocks, tables


def _t_tests(strategy: Strategy, published: bool) -> tuple[Table, pd.DataFrame]:
    rows = {}
    for pair in _PAIRS:
        if len(months := strategy.monthly_gaps(*pair)):
            printed = _published_gap(*pair) if published else math.nan
            rows[" less ".join(pair)] = (*mean_test(months), len(months), printed)
    table = pd.DataFrame.from_dict(rows, orient="index", columns=["gap", "t", "p", "months", "published_gap"])
    figures = {
        "gap": Figure("Gap a year", ".2%"),
        "published_gap": Figure("Gap (paper)", ".2%"),
        "t": Figure("t", ".2f"),
    }
    cells = formatted(table, {key: figure for key, figure in figures.items() if published or key != "published_gap"})
    note = (
        f"Newey-West tests on {table['months'].max()} monthly returns, two-sided. The gap is 12 times their mean. "
        "The paper reports p below 0.10 for attention against ann and linear, and prints no t."
    ) + " Its gap is that of its mean yearly returns." * published
    cells = cells.assign(p=table["p"].map(p_value)).rename_axis("Pair")
    return Table("Paired t-tests, out of sample", cells, note, wide=True), table.rename_axis("pair").reset_index()


def _exhibit_parts(
    strategy: Strategy, prefix: str, published: bool
) -> tuple[list[Chart | Table], dict[str, pd.DataFrame]]:
    figures = {name: summarise(book) for name, book in strategy.books[OUTSIDE].items()}
    summary = pd.DataFrame.from_dict(figures, orient="index")[list(HEADLINE)].astype(float)
    cells = formatted(summary, {key: FIGURES[key] for key in HEADLINE}).rename_axis("Model")
    note = "Sharpe pools all the days. The paper's Sharpe is the mean yearly one."
    headline = Table("Out of sample, after costs", cells, note, COLOURS, wide=True)
    (late, tables), (early, more) = (
        _sample_blocks(strategy.books[sample], sample, prefix, published) for sample in (OUTSIDE, INSIDE)
    )
    tests, numbers = _t_tests(strategy, published)
    tables |= more | {f"{prefix}_summary": summary.rename_axis("model").reset_index(), f"{prefix}_t_tests": numbers}
    return [late[0], early[0], headline, *late[1:], tests, *early[1:]], tables


def _mean_sharpe(book: ModelResult | None) -> Interval:
    """A year's Sharpe has a variance of about 252 over its days."""
    if book is None or (years := by_year(book.returns["net"]).dropna()).empty:
        return Interval()
    error = math.sqrt((YEAR / years["days"]).sum()) / len(years)
    return Interval.around(years["sharpe"].mean(), error, years["days"].sum())


def returns_exhibit(strategy: Strategy) -> Exhibit:
    title = "Returns (Tables II, III and VI, Figure 5)"
    sharpe, printed = _mean_sharpe(strategy.books.get(OUTSIDE, {}).get("switching")), BY_YEAR["sharpe", OUTSIDE]
    figure = Figure("Mean yearly Sharpe, out of sample", ".2f")
    claims = [
        Claim("switching earns the published Sharpe", figure, sharpe, printed["switching"][MEAN], about_size=True)
    ]
    for winner, loser in _PAIRS:
        text = f"{winner} beats {loser}" + ", the same network with no switch (our control)" * (loser == "resnet")
        claims.append(Claim(text, _GAP, _gap(strategy.monthly_gaps(winner, loser)), _published_gap(winner, loser)))
    pair = "switching", "attention"
    months = strategy.monthly_gaps(*pair).loc["2016":"2016"]
    claims.append(Claim("switching beats attention in 2016", _GAP, _gap(months), _published_gap(*pair, "2016")))
    means, figure = BY_YEAR["return", INSIDE].mean(), Figure("Gap in return a year, in sample", ".2%")
    for winner, loser in (("ann", "attention"), ("attention", "linear")):
        gap = _gap(strategy.monthly_gaps(winner, loser, INSIDE))
        claims.append(Claim(f"In sample, {winner} earns more than {loser}", figure, gap, means[winner] - means[loser]))
    if not strategy.books:
        return skipped(title, strategy.reason, claims)
    blocks, tables = _exhibit_parts(strategy, "strategy1", published=True)
    text = (
        "Strategy 1 ranks the whole universe at each month end, buys the top and shorts the bottom. "
        "resnet is switching with no switch: the control that the paper lacks."
    )
    return Exhibit(Section(title, text, blocks), tables, claims)


def _contributions(books: Books) -> pd.DataFrame:
    """[sector, model]: shares of the book's gross return a year."""
    return pd.DataFrame({
        name: book.sectors.groupby("sector")["gross"].sum() * YEAR / len(book.returns)
        for name, book in books.items()
        if book.sectors is not None
    })  # fmt: skip


def sectors_exhibit(strategy: Strategy, names: pd.Series) -> Exhibit:
    """`names` counts each sector's stocks in the universe on one day, which is its name."""
    title = "Strategy 2: ranking within industry groups (slides 21 and 27 to 32)"
    claims = [
        Claim(f"Ranked within groups, {winner} beats {loser}", _GAP, _gap(strategy.monthly_gaps(winner, loser)))
        for winner, loser in _PAIRS
        if winner == "attention"
    ]
    if not strategy.books:
        return skipped(title, strategy.reason, claims)
    blocks, tables = _exhibit_parts(strategy, "strategy2", published=False)
    for sample, books in strategy.books.items():
        table = _contributions(books)
        table = table.reindex(table.index.union(names.index)).fillna(0).rename_axis("group")
        counts = names.reindex(table.index, fill_value=0)
        tables[f"strategy2_groups_{sample.replace(' ', '_')}"] = table.assign(names=counts).reset_index()
        cells = pd.concat([table, table.sum().to_frame("All groups").T]).map(_RETURN).rename_axis("Group")
        cells.insert(0, f"Stocks on {names.name}", [f"{count:,}" for count in (*counts, counts.sum())])
        note = (
            "Each group's part of the book's gross return a year (252 times the daily mean). Groups get equal capital."
        )
        blocks.append(Table(f"Return by group, {sample}", cells, note, COLOURS, wide=True))
    text = (
        "The groups are the sectors of the data, where the slides use 24 GICS industry groups. "
        "Our copy of the slides lacks their tables for this strategy, so no figure is quoted."
    )
    return Exhibit(Section(title, text, blocks), tables, claims)
