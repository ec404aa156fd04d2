"""Every use of Backtrader's private state. The version is pinned, and this is the file to check against another."""

from __future__ import annotations

from array import array
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import NamedTuple, TypeAlias

import backtrader as bt
import numpy as np

Feed: TypeAlias = bt.feed.AbstractDataBase

EPOCH = 719163
"""Backtrader counts days from the year 1, and numpy from 1970."""


@contextmanager
def overridden(target: object, **values: object) -> Iterator[None]:
    """Set some attributes of one object for a while."""
    own = vars(target)
    before = {name: own[name] for name in values if name in own}
    own.update(values)
    try:
        yield
    finally:
        for name in values:
            del own[name]
        own.update(before)


def name_of(feed: Feed) -> str:
    return feed._name


def day_of(feed: Feed, ago: int = 0) -> int:
    """The bar's date in the feed's own time zone, whatever its time of day."""
    return int(feed.lines.datetime[ago]) if feed._tz is None else feed.datetime.date(ago).toordinal()


def is_preloaded(cerebro: bt.Cerebro) -> bool:
    return bool(cerebro._dopreload)


def preloaded_dates(feeds: Sequence[Feed]) -> np.ndarray:
    """Every date on which one of the feeds has a bar."""
    days = []
    for feed in feeds:
        stamps = feed.lines.datetime.array[: feed.buflen()]
        days.append(np.array(stamps if feed._tz is None else [feed.num2date(stamp).toordinal() for stamp in stamps]))
    return (np.unique(np.concatenate(days).astype(int)) - EPOCH).astype("datetime64[D]")


def cursors(lines: Sequence[bt.LineBuffer]) -> np.ndarray:
    """The place of each line's current bar in its `array`: -1 before the first."""
    return np.array([line._idx for line in lines])


class ArrayFeed(bt.feed.DataBase):
    """Daily bars from arrays, stamped at midnight. Open, high and low repeat the close; other lines may be NaN."""

    def __init__(self, dates: np.ndarray, columns: Mapping[str, np.ndarray], ticker: str) -> None:
        self._name = ticker
        prices = dict.fromkeys(("open", "high", "low"), columns["close"])
        self._columns = {"datetime": dates.astype(np.int64) + EPOCH, **prices, **columns}
        self._all = list(self.lines)
        self._clock_line = self.lines.datetime

    def start(self) -> None:
        super().start()
        self._rows = iter(range(len(self._columns["close"])))

    def _load(self) -> bool:
        row = next(self._rows, None)
        if row is not None:
            for name, column in self._columns.items():
                getattr(self.lines, name)[0] = float(column[row])
        return row is not None

    def preload(self) -> None:
        if self._filters or self.p.fromdate or self.p.todate or self._tzinput:
            return super().preload()
        absent = np.full(len(self._columns["close"]), np.nan)
        for name in self.getlinealiases():
            getattr(self.lines, name).array = array("d", self._columns.get(name, absent).astype(float).tobytes())
        self._rows = iter(())
        return self.home()

    # Cerebro calls these three for every feed on every day. The inherited ones reach the same state through
    # several layers of calls, and also fill intraday ticks, which daily bars do not have.

    def __len__(self) -> int:
        return self._clock_line.lencount

    def advance_peek(self) -> float:
        clock = self._clock_line
        return clock.array[clock.lencount] if clock.lencount < len(clock.array) - clock.extension else float("inf")

    def advance(self, size: int = 1, datamaster: Feed | None = None, ticks: bool = True) -> None:
        if datamaster is not None:
            return super().advance(size, datamaster, ticks)
        for line in self._all:
            line._idx += size
            line.lencount += size
        return None


class StrategyObserver(bt.Observer):
    """One that moves with its strategy, and not with the first feed."""

    _stclock = True

    @property
    def strategy(self) -> bt.Strategy:
        return self._owner


class HookedStrategy(bt.Strategy):
    """A strategy with two hooks of its own, so that a subclass may override any of Backtrader's without `super()`."""

    _halted = False

    def _running(self) -> AbstractContextManager[None]:
        """Entered before `start`, and left when the bars end or anything raises."""
        raise NotImplementedError

    def _before_next(self) -> None:
        """The broker has acted and the indicators have moved, but nobody has been told yet."""
        raise NotImplementedError

    def _start(self) -> None:
        cerebro = self.cerebro
        loop_name = "_runonce" if cerebro._dopreload and cerebro._dorunonce else "_runnext"
        loop = getattr(cerebro, loop_name)
        with ExitStack() as setting_up:
            setting_up.enter_context(self._running())
            super()._start()
            running = setting_up.pop_all()

        def guarded_loop(strategies: list[bt.Strategy]) -> None:
            with running:
                loop(strategies)
            if self._halted:  # Cerebro would leave its flag up, and skip the rest of an `optstrategy`
                cerebro._event_stop = False

        running.enter_context(overridden(cerebro, **{loop_name: guarded_loop}))

    def _notify(self, qorders: Sequence[bt.Order] = (), qtrades: Sequence[bt.Trade] = ()) -> None:
        if not qorders:  # with `quicknotify` it is also called for each order
            self._before_next()
        super()._notify(qorders, qtrades)

    def _halt(self) -> None:
        """End this strategy's run after the current bar."""
        self._halted = True
        self.cerebro.runstop()

    def _was_cut_short(self) -> bool:
        return self.cerebro._event_stop

    def _observe(self, observer: type[StrategyObserver]) -> None:
        self._addobserver(False, observer)


class Execution(NamedTuple):
    """An order, or a part of one, that the broker has filled."""

    feed: Feed
    size: float
    price: float
    commission: float
    position: float
    """The size held afterwards."""


class _OpenPositions(dict[Feed, bt.Position]):
    """The broker values every feed that anyone has asked about, held or not, and one NaN close spoils its total."""

    def __init__(self, every: Mapping[Feed, bt.Position]) -> None:
        self._every = every

    def __missing__(self, feed: Feed) -> bt.Position:
        return self.setdefault(feed, self._every[feed])

    def drop_closed(self) -> None:
        for feed in [feed for feed, position in self.items() if not position.size]:
            del self[feed]


class BrokerControls:
    """What the strategy needs of Backtrader's own broker, and is not offered."""

    def __init__(self, strategy: bt.Strategy) -> None:
        self._strategy, self._broker = strategy, strategy.broker
        self._open = _OpenPositions(self._broker.positions)
        self.executions: list[Execution] = []
        """Everyone's, until the reader empties the list."""

    def watching(
        self, turn: Callable[[], AbstractContextManager[None]], has_price: Callable[[Feed], bool]
    ) -> AbstractContextManager[None]:
        """Put each of the broker's turns inside `turn`, and have an order wait while its feed has no price."""
        broker = self._broker
        take_turn, notify, try_order = broker.next, broker.notify, broker._try_exec

        def watched_turn() -> None:
            self._open.drop_closed()
            with turn(), overridden(broker, positions=self._open, _try_exec=try_if_priced):
                take_turn()

        def try_if_priced(order: bt.Order) -> None:
            if has_price(order.data):
                try_order(order)

        def watched_notice(order: bt.Order) -> None:
            notify(order)
            feed = order.data if order.data._compensate is None else order.data._compensate
            for part in order.executed.iterpending():
                self.executions.append(Execution(feed, part.size, part.price, part.comm, part.psize))

        return overridden(broker, next=watched_turn, notify=watched_notice)

    def cash_and_deposits(self) -> float:
        """`add_cash` takes effect only when the broker next values the account."""
        return self._broker.cash + sum(self._broker._cash_addition)

    def revalue(self) -> None:
        self._open.drop_closed()
        with overridden(self._broker, positions=self._open):
            self._broker._get_value()

    def fill_at_close(self, feed: Feed, size: float, loan: float, **rules: object) -> bt.Order:
        """Try a market order now, at the feed's close, with `rules` for broker's parameters. The rest is cancelled."""
        broker = self._broker
        order = (broker.buy if size > 0 else broker.sell)(self._strategy, feed, abs(size), _checksubmit=False)
        order.created.dt = self._strategy.datetime[0]  # or an exit would be dated at the stock's last bar
        broker.pending.pop()
        broker.cash += loan
        with overridden(broker.p, coc=True, **rules), overridden(broker, positions=self._open):
            broker._try_exec(order)
        broker.cash -= loan
        if order.alive():
            order.cancel()
            broker.notify(order)
        return order

    def cancel_orders(self, feeds: Sequence[Feed]) -> None:
        doomed = set(map(id, feeds))  # `==` on feeds compares their prices
        for order in self._broker.get_orders_open():
            if id(order.data) in doomed:
                self._broker.cancel(order)

    def send_notices(self) -> None:
        """Tell the orders' owners, as Cerebro does after the broker's own turn."""
        while (order := self._broker.get_notification()) is not None:
            order.owner._addnotification(order, quicknotify=self._strategy.cerebro.p.quicknotify)
