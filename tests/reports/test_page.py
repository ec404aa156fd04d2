from dataclasses import replace
from itertools import combinations

import matplotlib
import numpy as np
import pytest

from switchnet.errors import InputError
from switchnet.reports.html.charts import GREY, PALETTE, assign_colours
from switchnet.reports.run.page import write_comparison, write_report
from switchnet.runners.terminal import show_runs

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "report.html"


def test_a_full_report_ties_with_itself_and_is_the_same_every_time(make, read, path):
    nets = {"momentum": make.noise(0.25, seed=1), "switching": make.noise(1.5)}
    run = make.run(nets, full=True, simulated=True, settings={"cost_bps": 7.5}, warnings=tuple("ABCDEF"))
    write_report(run, path)
    page, first = read(path), path.read_bytes()
    models = page.table("Models")
    assert models["Sharpe"].to_dict() == {"switching": "1.50", "momentum": "0.25"}
    assert page.table("Sharpe at each cost")["7.5 bp"].equals(models["Sharpe"])
    assert page.table("Over the whole period")["Rank IC"].equals(models["Rank IC"])
    assert page.table("One Sharpe against another").loc["switching vs momentum", "Sharpe gap"] == "1.25"
    sectors, parts = page.table("Contribution to a year's gross return"), page.table("A year's return, in parts")
    assert sectors.loc["All sectors"].to_dict() == parts["Gross"].to_dict()
    assert page.root.xpath("//table//a/@href") == ["switching/tearsheet.html", "momentum/tearsheet.html"]
    assert page.root.xpath("//*[contains(@class, 'limits')]//li/text()") == list("ABCDEF")
    for words in ("Simulated data", "After factors", "Sharpe by VIX", "Each unit's", "Sharpe by seed", "Training loss"):
        assert words in page.text
    with matplotlib.rc_context({"axes.facecolor": "red"}):
        write_report(run, path)
        assert matplotlib.rcParams["axes.facecolor"] == "red"
    assert path.read_bytes() == first


def test_a_bare_run_says_why_sections_are_absent(make, read, path):
    run = make.run({"switching": make.noise(1)}, settings={})
    masked = replace(run.models["switching"], mask=make.model("m", make.noise(1), full=True).mask)
    write_report(replace(run, models={"switching": masked}), path)
    for reason in (
        "--factors",
        "--sectors",
        "days of VIX",
        "month of VIX",
        "No scored day",
        "does not record its cost",
    ):
        assert reason in read(path).text
    assert "Simulated" not in read(path).text


@pytest.mark.parametrize("values", [[0.01], [0.01, -0.01] * 7, [0.0] * 70, [0.01, -0.01] * 40 + [-1.4]], ids=len)
def test_odd_returns_leave_no_nan_on_the_page(make, read, path, values):
    write_report(make.run({"m": make.series(values)}, full=True), path)
    cells = read(path).root.xpath("//td/text() | //li/text() | //p/text() | //text/text()")
    assert not {"nan", "nan%", "inf", "inf%", "None"} & set(" ".join(cells).replace("None means", "").split())


def test_a_model_keeps_its_colour_and_no_two_share_one():
    assert assign_colours(["mine", "momentum", "switching"])[1:] == assign_colours(["momentum", "switching"])
    many = assign_colours(["switching"] * 9 + ["momentum"])
    assert sorted(many) == sorted([*PALETTE, GREY, GREY])


def seen_as(colour):
    """CIE L*a*b*, in which a distance of 2 is just noticeable."""
    rgb = np.array(matplotlib.colors.to_rgb(colour))
    linear = np.where(rgb > 0.04045, ((rgb + 0.055) / 1.055) ** 2.4, rgb / 12.92)
    to_xyz = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])
    x, y, z = np.cbrt(to_xyz @ linear / to_xyz.sum(axis=1))
    return np.array([116 * y - 16, 500 * (x - y), 200 * (y - z)])


def test_line_colours_are_easy_to_tell_apart():
    def distance(first, second):
        return np.linalg.norm(seen_as(first) - seen_as(second))

    assert min(distance(*pair) for pair in combinations(PALETTE, 2)) > 35
    for names in (["switching", "momentum"], ["mine", "momentum"], ["mine", "yours"], ["switching", "resnet"]):
        assert distance(*assign_colours(names)) > 80


def test_a_comparison_uses_the_common_dates_and_says_what_differs(make, read, tmp_path):
    long, short = make.noise(1, days=300), make.noise(2, days=200, seed=1, start="2013-01-16")
    first = make.run({"m": long}, full=True, folder=tmp_path / "a b", data_hashes={"prices": "aaa", "vix": "v"})
    second = make.run({"m": short}, settings={"cost_bps": 5, "lag": 2}, data_hashes={"prices": "bbb", "vix": "v"})
    table = write_comparison([first, replace(second, simulated=True)], tmp_path / "out/page.html").set_index("run")
    shared = long.loc[short.index]
    assert table.loc["demo #1", "sharpe"] == pytest.approx(shared.mean() / shared.std() * 252**0.5)
    assert table.loc["demo #2", "sharpe"] == pytest.approx(2)
    assert (table["sharpe_low"] < table["sharpe"]).all() and (table["sharpe"] < table["sharpe_high"]).all()
    page = read(tmp_path / "out/page.html")
    assert "Cut from demo #1, to match the other runs: 10 days at the start and 90 days at the end." in page.text
    assert page.table("Settings and data").T.to_dict("list") == {
        "lag": ["1", "2"],
        "prices (hash)": ["aaa", "bbb"],
        "simulated": ["False", "True"],
    }
    assert set(page.table("Models").index) == {"m (demo #1)", "m (demo #2, simulated)"}
    assert page.root.xpath("//table//a/@href") == ["../a%20b/m/tearsheet.html"]


def test_runs_with_no_common_date_are_refused(make, path):
    runs = [make.run({"m": make.noise(1, 20, start=start)}, name=start[:4]) for start in ("2013-01-02", "2015-01-02")]
    with pytest.raises(InputError, match="no date in common: 2015 covers 2015-01-02 to 2015-01-30"):
        write_comparison(runs, path)
    with pytest.raises(InputError, match="nothing to compare"):
        write_comparison([], path)
    assert not path.exists()


def test_ruin_counts_only_if_it_came_by_the_last_common_day(make, path):
    def ruined_after(days):
        return make.series([*make.noise(1, days), -1.1])

    whole = make.run({"early": ruined_after(5), "within": ruined_after(90), "late": ruined_after(250)})
    window = make.run({"m": make.noise(1, 100, start="2013-03-01")}, name="window")
    table = write_comparison([whole, window], path).set_index("model")
    assert table["ruined"].to_dict() == {"early": True, "within": True, "late": False, "m": False}
    assert table["days"].to_dict() == {"early": 0, "within": 51, "late": 100, "m": 100}
    assert table.loc["early", ["sharpe", "total_return", "annual_return"]].isna().all()


def test_the_largest_moves_are_on_the_page_and_only_pointed_to_in_the_terminal(make, read, tmp_path, capsys):
    moves = "m: the largest moves booked in held stocks were ICPT +281% on 2014-01-09 (held short), -0.74% of equity."
    run = make.run({"m": make.noise(1, days=70)}, warnings=(moves, "Survivors only."))
    write_report(run, tmp_path / "report.html")
    show_runs([run], tmp_path)
    page, printed = read(tmp_path / "report.html"), capsys.readouterr().out
    assert page.root.xpath("//*[contains(@class, 'limits')]/details//li/text()") == [moves]
    assert "ICPT" not in printed and "very large moves" in printed and "Survivors only." in printed


def test_a_sweep_lists_every_variant_and_deflates_by_the_larger_count(make, read, path):
    runs = [make.run({"m": make.noise(n / 20, 130, n)}, name=f"r{n}", settings={"seed": n}) for n in range(60)]
    table = write_comparison(runs, path, trials=2)
    page = read(path)
    assert list(table["run"]) == [f"r{n}" for n in reversed(range(60))]
    assert len(page.table("By Sharpe")) == len(page.table("Settings and data")) == 60
    assert len(page.table("The 8 highest Sharpes of 60")) == 8 and "luck of 60 trials" in page.text
    told = write_comparison(runs[-1:], path, trials=60)
    assert np.isclose(told.loc[0, "deflated_sharpe"], table.loc[0, "deflated_sharpe"])


def test_each_model_faces_momentum_from_its_own_run(make, read, path):
    runs = [
        make.run({"m": make.noise(1, 100), "momentum": make.noise(sharpe, 100, 1)}, name=name)
        for name, sharpe in (("cheap", 0.75), ("dear", 0.25))
    ]
    write_comparison(runs, path)
    gaps = read(path).table("One Sharpe against another")["Sharpe gap"]
    assert list(gaps[["m (cheap) vs momentum (cheap)", "m (dear) vs momentum (dear)"]]) == ["0.25", "0.75"]
    assert "m (cheap) and m (dear) have identical returns." in read(path).text
