"""The strategy as users meet it: it finds its data in their feeds, its settings in its parameters, and fits itself."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd

from switchnet.backtrader_internals import StrategyObserver
from switchnet.errors import DataError, InputError, SettingsError
from switchnet.feeds.bars import Quotes
from switchnet.feeds.filters import Universe
from switchnet.models.forecaster import Forecast, Forecaster
from switchnet.models.recipes import Training
from switchnet.options import setting_names
from switchnet.progress import silent
from switchnet.runners.cerebro.delivered import delivered
from switchnet.runners.cerebro.fitting import Fitter
from switchnet.runners.cerebro.parameters import PARAMETERS, choose, refuse_unknown
from switchnet.runners.cerebro.wiring import broker_on, check_cerebro, commission_bps, make_tape
from switchnet.strategies.book import Book, cash_rates
from switchnet.strategies.decisions import Decisions, Rule
from switchnet.strategies.engines.brokers import StockDesk
from switchnet.strategies.engines.tapes import FeedsTape
from switchnet.strategies.ledger import Day, Journal, Ledger
from switchnet.strategies.portfolio import fewest_stocks
from switchnet.strategies.strategy import TradingStrategy
from switchnet.strategies.terms import Terms

OVERDRAFT = 0.01
"""Of equity. Orders are sized before costs, so a book that is fully invested pays those on credit."""


class Exposure(StrategyObserver):
    """The long side, the short side and their sum, as shares of equity."""

    lines = ("long", "short", "net")
    plotinfo = {"plot": True, "subplot": True}  # noqa: RUF012

    def next(self) -> None:
        self.l.long[0], self.l.short[0] = long, short = self.strategy.exposure
        self.l.net[0] = long + short


class SwitchingStrategy(TradingStrategy):
    """Ranks the stocks of its feeds with a model, and trades them long/short. docs/backtrader.md is its manual.

    Give `model=` to have it fit itself, `run=` for a finished run's fits and terms, or `forecaster=`. Every other
    setting of `switchnet.run` is a parameter too. A subclass may override `target_weights`, and any of Backtrader's
    own methods.
    """

    params = dict.fromkeys(PARAMETERS)

    _tape: FeedsTape
    _fitter: Fitter | None = None  # until the first day is in
    _day: Day | None = None
    _scores: pd.Series | None = None
    _rule: Rule | None = None  # during a decision

    def __init__(self, **unknown: Any) -> None:
        refuse_unknown(unknown, list(vars(self.p)))

    def target_weights(self, scores: pd.Series) -> pd.Series:
        """From a rebalance day's scores to the whole book, as signed shares of equity. Both are by ticker.

        This one applies the settings' rule. A stock that is left out of the result is closed.
        """
        if self._rule is None:
            raise InputError("target_weights works only during a decision. Call it from an override, by super().")
        stocks, values = self._by_stock(scores.dropna(), "The scores given to target_weights")
        weights = self._rule(Forecast(stocks, values))
        return self._series(np.union1d(stocks, np.flatnonzero(weights)), weights, "weight")

    @property
    def scores(self) -> pd.Series:
        """Today's, by ticker: higher is better. Empty before the first decision."""
        if self._scores is None:
            begun = self._fitter is not None and self._decisions.begun
            self._keep_scores(self._decisions.forecast(self._data.history()) if begun else None)
        assert self._scores is not None
        return self._scores.copy()

    @property
    def exposure(self) -> tuple[float, float]:
        """Of the long side and of the short side at the last close, as shares of equity."""
        day = self._day
        return (0, 0) if day is None or day.equity <= 0 else (day.long_value / day.equity, day.short_value / day.equity)

    @property
    def forecaster(self) -> Forecaster | None:
        """With the fits so far. None until there is history enough."""
        return None if self._fitter is None else self._fitter.forecaster

    @property
    def ledger(self) -> Ledger:
        """Returns, weights and fills so far, as DataFrames."""
        return Journal(self._desk.names, None).ledger() if self._fitter is None else super().ledger

    def prenext(self) -> None:
        """A stock that lists late must not hold back a subclass's `next`."""
        self.next()

    @contextmanager
    def _running(self) -> Iterator[None]:
        check_cerebro(self)
        self._choices = choose(vars(self.p))
        settings, terms_given = self._choices.settings, (self.p.capital, self.p.cost_bps)
        self._tape = make_tape(self, self._choices.series, self.p.ignore)
        if len(self._tape.stocks) < (fewest := fewest_stocks(settings) if self._picks_stocks else 2):
            raise SettingsError(
                f"Cerebro has {len(self._tape.stocks)} feeds of stocks, and this book needs {fewest}. "
                "Add feeds, or change quantile or top."
            )
        with broker_on(self.broker, *terms_given):
            self._desk = StockDesk(self, self._tape, OVERDRAFT)
            for key in setting_names(Terms, Training, Universe):
                setattr(self.p, key, vars(settings)[key])
            self.p.capital, self.p.cost_bps = self.broker.getcash(), commission_bps(self.broker, self._tape.stocks[0])
            self._observe(Exposure)
            with self._desk.watching():
                yield
        if not self._was_cut_short() and not (self._fitter and self._decisions.begun):
            reason = "its feeds have no bars." if self._fitter is None else self._fitter.lack()
            raise DataError(f"The strategy never traded: {reason}")

    @property
    def _picks_stocks(self) -> bool:
        """Whether the settings' rule makes the book, and no override of `target_weights`."""
        return type(self).target_weights is SwitchingStrategy.target_weights

    def _open_books(self) -> Fitter:
        self._data = data = delivered(self._tape, self._choices)
        fitter = Fitter(self._choices, data, self.p.progress or silent, self._picks_stocks)
        terms, days, dates = fitter.plan.settings, fitter.plan.days, data.known.bars.dates
        self._end = dates[days.stop - 1] if days.stop < len(dates) else None
        calendar = dates[days.start - 1 : days.stop]
        self._decisions = Decisions(terms, self._choices.name, calendar, data.history, fitter.forecast)
        self._decisions.overrule = None if self._picks_stocks else self._overrule
        self._book = Book(self._desk, terms, data.history, cash_rates(data.known, terms))
        self.p.min_price = terms.min_price
        return fitter

    def _trade(self, quotes: Quotes) -> Day:
        self._fitter, self._scores = self._fitter or self._open_books(), None
        self._day = super()._trade(quotes)
        return self._day

    def _keep_scores(self, forecast: Forecast | None) -> None:
        stocks, scores = np.zeros(0, int), np.zeros(len(self._tape.tickers))
        if forecast is not None:
            stocks, scores[forecast.stocks] = forecast.stocks, forecast.scores
        self._scores = self._series(stocks, scores, "score")

    def _overrule(self, forecast: Forecast, rule: Rule) -> np.ndarray:
        self._keep_scores(forecast)
        self._rule = rule
        try:
            stocks, values = self._by_stock(self.target_weights(self.scores), "The result of target_weights")
        finally:
            self._rule = None
        weights = np.zeros(len(self._tape.tickers))
        weights[stocks] = values
        return weights

    def _series(self, stocks: np.ndarray, values: np.ndarray, name: str) -> pd.Series:
        return pd.Series(values[stocks], pd.Index(self._tape.tickers[stocks], dtype="str", name="ticker"), name=name)

    def _by_stock(self, series: pd.Series, what: str) -> tuple[np.ndarray, np.ndarray]:
        """Its stocks, ascending, and their values."""
        where = f"{what} on {self._tape.date}"
        if not isinstance(series, pd.Series):
            raise InputError(f"{where} is {type(series).__name__}. Give a pandas Series by ticker.")
        stocks = pd.Index(self._tape.tickers).get_indexer(series.index)
        values = pd.to_numeric(series, errors="coerce").to_numpy(float, na_value=np.nan)
        for wrong, problem in (
            (stocks < 0, "which is not one of the ranked stocks. Trade other feeds by orders of your own"),
            (series.index.duplicated(), "twice. Give each stock once"),
            (~np.isfinite(values), "with a value that is not a finite number. Drop it, or give 0"),
        ):
            if wrong.any():
                raise InputError(f"{where} has {series.index[wrong.argmax()]!r}, {problem}.")
        return np.sort(stocks), values[stocks.argsort()]
