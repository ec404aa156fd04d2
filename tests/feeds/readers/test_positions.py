"""A broker's export gives the true holdings, or a refusal."""

import pandas as pd
import pytest

from switchnet.errors import DataError
from switchnet.feeds.load import read_positions

from ..layout_writers import DAYS, load, saved

MARKET = load(pd.DataFrame({"BRK.B": 9.0, "CASH": 9.0, "NA": 9.0}, DAYS[:1]))
HEAD = "Open Positions,Header,DataDiscriminator,Asset Category,Currency,Symbol,Quantity\n"
STATEMENT = f"""Statement,Header,Field Name,Field Value
Statement,Data,Period,"March 1, 2021"
{HEAD}Open Positions,Data,Summary,Stocks,USD,NA,1200
Open Positions,Data,Lot,Stocks,USD,NA,600
Open Positions,Data,Lot,Stocks,USD,NA,600
Open Positions,Total,,Stocks,USD,,1200
{HEAD}Open Positions,Data,Summary,Stocks,USD,BRK B,-50
Open Positions,Data,Summary,Equity and Index Options,USD,NA 19MAR21 10 C,3
Trades,Header,DataDiscriminator,Asset Category,Currency,Symbol,Date/Time,Quantity,T. Price
Trades,Data,Order,Stocks,USD,NA,"2021-03-01, 15:59:00",200,9
"""


def held(source, **how):
    shares = read_positions(source, MARKET, **how).shares
    return {ticker: count for ticker, count in zip(MARKET.tickers, shares, strict=True) if count}


@pytest.mark.parametrize(
    "text",
    [
        "ticker,shares\nNA,1200\nBRK.B,-50\nZERO,0\n",
        "symbol;side;qty\nna;Long;1000\nNA;long;200\nBRK.B;SHORT;50\n",
        '"Positions as of 03/01/2021"\n\n"Symbol","Description","Qty (Quantity)","Price"\n"NA","N, Inc","1,200","$5"\n'
        '"BRK.B","B","(50)","$9"\n"Cash & Cash Investments","--","--","--"\n"Account Total","--","1,150","--"\n',
        "Symbol,Description,Quantity\nNA,N,1200\nBRK/B,B,50-\nCash,Cash balance,48000\nUSD,,7\n",
        "Symbol,Acquired,Quantity\nNA,2021-01-04,600\nNA,2021-02-01,600\nBRK.B,2021-02-01,-50\n",
        "Trades\nSymbol,Quantity\nNA,7\n\nHoldings\nSymbol,Quantity\nNA,1200\nBRK.B,-50\n\nIncome\nSymbol,Amount\nNA,3\n",
        "Symbol,Row,Quantity\nNA,Summary,1200\nNA,Lot,400\nBRK.B,Lot,-50\n",
        STATEMENT,
    ],
)
def test_positions_are_signed_shares(tmp_path, text):
    assert held(saved(tmp_path, text)) == {"BRK.B": -50, "NA": 1200}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ticker,shares\nNA,\n", "line 2: NA has no number of shares"),
        ("ticker,weight\nNA,0.1\n", "no shares column"),
        ("ticker,shares\nNA,1,200\n", "line 2: 3 cells under 2 headers"),
        ("ticker,shares\nELSE,5\n", "holds ELSE, which the prices lack"),
        ("ticker,shares\nNA,300\nNA,100\nNA,200\n", "line 2: NA has 3 rows, and this one may be the sum"),
        ("ticker,shares\nCASH,300\n", "line 2: CASH may be the cash balance or the stock"),
        ("account,ticker,shares\nU1,NA,3\nU2,BRK.B,4\n", "several accounts: U1, U2"),
        ("currency,ticker,shares\nUSD,NA,3\nCAD,NA,4\n", "several currencies"),
        ("Mine\nSymbol,Qty\nNA,3\n\nOurs\nSymbol,Qty\nBRK.B,4\n", "line 6: a second table of holdings"),
        (2 * STATEMENT, "a second table of holdings"),
        ("Symbol,Action,Quantity\nNA,BUY,3\n", "list trades, not holdings"),
    ],
)
def test_holdings_in_doubt_are_refused(tmp_path, text, message):
    with pytest.raises(DataError, match=message):
        held(saved(tmp_path, text))


def test_the_stock_called_cash_is_held_where_the_file_says_so(tmp_path):
    assert held(saved(tmp_path, "Symbol,Asset Class,Quantity\nCASH,Stock,30\nCASH,Cash,9000\n")) == {"CASH": 30}


def test_a_book_may_be_empty_or_come_from_pandas_or_a_workbook(tmp_path):
    for source in (
        saved(tmp_path, "ticker,shares\n"),
        saved(tmp_path, "ticker,shares", "b.csv"),
        pd.Series(dtype=float),
    ):
        assert held(source) == {}
    table = pd.DataFrame({"who": ["NA"], "n": [-3]})
    table.to_excel(tmp_path / "book.xlsx", index=False)
    for source in (table, tmp_path / "book.xlsx"):
        assert held(source, columns=("ticker=who", "shares=n")) == {"NA": -3}
    assert held(pd.Series({"NA": -3})) == {"NA": -3}
