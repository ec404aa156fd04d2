"""The rules of docs/books.md, one stock and one day at a time. It shares no code with the product."""

from collections import defaultdict
from math import isnan
from types import SimpleNamespace


def near(price, other, factor=1.4):
    return max(price / other, other / price) <= factor


def middle(*prices):
    return sorted(prices)[1]


def follow(closes, volumes, delistings):
    """For each day of one stock: which `life` of the ticker it is (None between lives), and its prices."""
    lives, life, silent, last_close, last_volume = 0, None, 0, None, float("nan")
    mark = trusted = 0.0
    run = []  # the last close that could be traded, and all since
    for day, (close, volume) in enumerate(zip(closes, volumes, strict=True)):
        no_volume = volume == 0 or (isnan(volume) and not isnan(last_volume))
        has_bar, tradable = not isnan(close) and not (close == last_close and no_volume), False
        if has_bar or not isnan(volume):
            last_volume = volume
        if has_bar:
            last_close, silent = close, 0
        else:
            silent += 1
        can_delist = life is not None or has_bar
        if life is None and has_bar:
            life = lives = lives + 1
            mark, trusted, run, tradable = close, close, [close], True
        elif life is not None:
            new_mark, new_trusted = mark, trusted
            came_back = has_bar and near(close, run[0])
            if has_bar:
                run.append(close)
                three = run[-3:]
                tradable = came_back or all(near(close, other) for other in three)
                new_trusted = close if tradable else middle(min(three), trusted, max(three))
                new_mark = middle(min(three), mark, max(three))
                if tradable or near(close, new_mark, 5) or near(close, new_trusted, 5):
                    new_mark = close
            elif silent == 5:
                new_mark = new_trusted = run[-1]
            if silent == 60 or (not came_back and new_mark > 20 * max(mark, trusted)):
                life, tradable, trusted, run = None, False, mark, [mark]
            else:
                mark, trusted, run = new_mark, new_trusted, [close] if tradable else run
        final = run[-1] if run and run[-1] <= 20 * max(mark, trusted) else mark
        if day in delistings and can_delist:
            mark = trusted = final = final * (1 + delistings[day])
            life, tradable, run = None, False, [mark]
        yield SimpleNamespace(life=life, tradable=tradable, mark=mark, trusted=trusted, final=final)


def slow_ledger(market, weights, first, terms):
    """Each day's equity after row `first`, and (date, ticker, value) for each fill, given the target weights."""
    stocks = {}
    for column, ticker in enumerate(market.tickers):
        own = {day: last for (day, stock), last in market.delistings.items() if stock == column}
        stocks[ticker] = list(
            follow(market.adjusted[:, column].tolist(), market.dollar_volume[:, column].tolist(), own)
        )
    decided = {
        market.dates.get_loc(date): dict(book[["ticker", "weight"]].values) for date, book in weights.groupby("date")
    }
    cash, shares, orders, short_value, equities, fills = terms.capital, defaultdict(float), {}, 0, [], []

    def worth(day, kind):
        return cash + sum(count * getattr(stocks[ticker][day], kind) for ticker, count in shares.items())

    for day in range(first, len(market.dates)):
        if (decision := day - terms.lag) in decided:
            orders = {
                ticker: (decided[decision].get(ticker, 0), days[decision].life) for ticker, days in stocks.items()
            }
        kind = "trusted" if worth(day, "mark") <= 0 < worth(day, "trusted") else "mark"
        solvent, equity = worth(day, kind) > 0, max(worth(day, "trusted"), 0)
        for ticker, days in stocks.items() if solvent else ():
            today, target = days[day], shares[ticker]
            if today.life is None:
                target = 0
            elif ticker in orders and today.tradable:
                weight, life = orders.pop(ticker)
                target = weight * equity / today.mark if life == today.life else 0
            if target != shares[ticker]:
                value = (target - shares[ticker]) * today.mark
                cash -= value + abs(value) * terms.cost_bps / 1e4
                shares[ticker] = target
                fills.append((market.dates[day], ticker, value))
        cash -= short_value * terms.borrow_bps / 1e4 / 252
        short_value = -sum(min(count, 0) * getattr(stocks[ticker][day], kind) for ticker, count in shares.items())
        if worth(day, kind) <= 0:
            return [*equities, worth(day, kind)][1:], fills
        equities.append(worth(day, "final" if day == len(market.dates) - 1 else kind))
    return equities[1:], fills
