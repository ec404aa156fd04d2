import numpy as np
import pandas as pd
import pytest

from switchnet.errors import DataError
from switchnet.feeds.load import read_scores, read_tickers
from switchnet.feeds.market import NO_SECTOR
from switchnet.feeds.names.tickers import match_tickers
from switchnet.files import write_csv

from ..layout_writers import DAYS, crsp, load, panel, saved, wide

S = panel()
THREE = wide(S)[["ABC.B", "DIV", "NA"]]


def test_tickers_match_through_case_and_punctuation():
    assert match_tickers(["abc-b", "ABC_B", "abc/b", " na ", "ABCB"], ["NA", "ABC.B"]).tolist() == [1, 1, 1, 0, -1]
    assert match_tickers(["A-B", "A_B"], ["A.B", "A-B"]).tolist() == [1, -1]


def test_sectors_follow_the_tickers(tmp_path):
    text = 'Symbol,Name,GICS Sector,Industry\nabc-b,Abc,Energy,Oil\nNA,"N, Inc",energy.,Gas\nDIV,D,n/a,\nZ,Z,Banks,B\n'
    market = load(THREE, sectors=saved(tmp_path, text))
    assert market.sectors == ("Energy", NO_SECTOR, "Energy")
    assert "Stocks with no sector form one group: DIV." in market.warnings
    assert load(THREE, sectors=saved(tmp_path, text), columns=("sector=Industry",)).sectors[0] == "Oil"
    assert load(THREE, sectors=pd.Series({"NA": "Banks"})).sectors[2] == "Banks"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ticker,sector\nNA,Oil\nNA,Gas\n", "line 3: NA is in both Oil and Gas"),
        ("ticker,sector\nZ,Oil\n", "names none"),
    ],
)
def test_sectors_that_cannot_be_used_are_refused(tmp_path, text, message):
    with pytest.raises(DataError, match=message):
        load(THREE, sectors=saved(tmp_path, text))


def test_a_sector_in_the_prices_is_the_first_one_known():
    table = S[["date", "ticker", "adj_close"]].assign(sector=np.where(S.date < DAYS[10], "Then", "Now"))
    assert set(load(table).sectors) == {"Then"}


def test_sectors_and_members_may_be_keyed_on_permno(tmp_path):
    table = pd.DataFrame({"permno": [10003], "gsector": [45], "mbrstartdt": DAYS[2], "mbrenddt": DAYS[3]})
    market = load(crsp(S, tmp_path), sectors=table, members=table)
    assert market.sectors[2] == "45"
    assert np.argwhere(market.member).tolist() == [[2, 2], [3, 2]]


@pytest.mark.parametrize(
    "text",
    [
        "ticker,start_date,end_date\nabc-b,,2021-03-14\nNA,2020-01-01,9999-12-31\nDIV,2021-03-15,present\n",
        "date,ticker\n2021-02-01,ABC.B\n2021-02-01,NA\n2021-03-15,NA\n2021-03-15,DIV\n",
        'date,tickers\n2021-02-01,"ABC.B,NA"\n2021-03-15,"NA, DIV"\n',
        "date,ticker,member\n2021-02-01,ABC.B,1\n2021-02-01,NA,1\n2021-02-01,DIV,0\n2021-03-15,NA,1\n2021-03-15,DIV,1\n",
        "date,ABC_B,NA,DIV\n2021-02-01,1,TRUE,\n2021-03-15,0,TRUE,1.0\n",
    ],
)
def test_membership_holds_from_its_date_onward(tmp_path, text):
    expected = [[True, False, True]] * 10 + [[False, True, True]] * 14
    assert load(THREE, members=saved(tmp_path, text)).member.tolist() == expected


def test_a_list_of_todays_members_is_called_survivors_only(tmp_path):
    warnings = " ".join(load(THREE, members=saved(tmp_path, "ticker\nNA\nGONE\n")).warnings)
    assert "No member ever leaves" in warnings and "no prices: GONE" in warnings


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("date,ticker,action\n2021-03-01,NA,remove\n", "lists changes"),
        ("ticker,start,end\nNA,2021-03-05,2021-03-01\n", "line 2: the membership ends before it starts"),
        ("ticker,start,end\nNA,2001-03-05,2002-03-01\n", "none of the stocks is ever a member"),
        ("ticker,in,out\nNA,2021-03-05,\n", "start=HEADER"),
        ("date,NA,DIV\n2021-03-01,1,maybe\n", "line 2: maybe under DIV"),
    ],
)
def test_membership_that_would_mislead_is_refused(tmp_path, text, message):
    with pytest.raises(DataError, match=message):
        load(THREE, members=saved(tmp_path, text))


def test_scores_read_alike_long_and_wide(tmp_path):
    truth = pd.DataFrame({"date": DAYS[[0, 0, 1]], "ticker": ["=X", "NA", "NA"], "score": [-99.0, 0.0, 1e-300]})
    write_csv(tmp_path / "ours.csv", truth)
    market = load(THREE.rename(columns={"DIV": "=X"}))
    sources = [
        tmp_path / "ours.csv",
        truth.rename(columns={"score": "y_hat"}),
        truth.set_index(["date", "ticker"]).score,
    ]
    for source in [*sources, truth.pivot(index="date", columns="ticker", values="score"), pd.concat([truth, truth])]:
        assert read_scores(source, market).table.to_dict("list") == truth.to_dict("list")
    with pytest.raises(DataError, match="row 4: =X has two score values for 2021-03-01"):
        read_scores(pd.concat([truth, truth.assign(score=1.0)]), market)
    with pytest.raises(DataError, match="no score column"):
        read_scores(truth.rename(columns={"score": "a"}).assign(b=1), market)


@pytest.mark.parametrize(
    "text",
    [
        "na\nTIC\nBRK.B\nNA",
        "# my list, for now\r\nNA \r\n\r\nTIC\r\nBRK.B\r\n",
        "NA, TIC, BRK.B\n",
        "Symbol\nNA\nTIC\nBRK.B\n",
        "Name,Ticker\nN Inc,NA\nT Inc,TIC\nB Inc,BRK.B\n",
    ],
)
def test_tickers_keep_their_order(tmp_path, text):
    assert read_tickers(saved(tmp_path, text)) == ["NA", "TIC", "BRK.B"]


def test_a_table_without_a_ticker_column_is_no_list(tmp_path):
    with pytest.raises(DataError, match="line 1: 'NA, OIL' is not a ticker"):
        read_tickers(saved(tmp_path, "NA,Oil\nDIV,Gas\n"))
