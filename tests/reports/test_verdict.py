import pytest

from switchnet.reports.run.evidence import weigh, weigh_runs
from switchnet.reports.run.variants import Variant, ranked
from switchnet.reports.run.verdict import verdict


@pytest.fixture
def judge(make):
    def judged(trials=None, **nets):
        """A number stands for two years of returns with that Sharpe."""
        for seed, (name, net) in enumerate(nets.items()):
            nets[name] = make.noise(net, seed=seed) if isinstance(net, int | float) else net
        run = make.run(nets)
        variants = ranked([Variant(name, run, model, None) for name, model in run.models.items()])
        return verdict(weigh(variants, trials or len(variants)))

    return judged


@pytest.mark.parametrize(
    ("sharpes", "headline"),
    [
        (
            {"a": 0.5, "momentum": 0.2},
            "No model earns more than luck would explain, and nothing reliably beats momentum.",
        ),
        ({"a": 2.5, "momentum": 1.2}, "a earns more than luck would explain, but nothing reliably beats momentum."),
        ({"a": 5, "b": 4, "momentum": 0}, "a and b earn more than luck would explain, and a and b beat momentum."),
        ({"a": 0, "momentum": -4}, "No model earns more than luck would explain, but a beats momentum."),
        ({"a": 0, "momentum": 4}, "momentum earns more than luck would explain, and nothing reliably beats momentum."),
        ({"a": 3}, "a earns more than luck would explain."),
        ({"momentum": -4}, "No model earns more than luck would explain."),
    ],
)
def test_the_headline_follows_the_figures(judge, sharpes, headline):
    assert judge(**sharpes).headline == headline


def test_a_result_that_passes_alone_fails_as_the_best_of_many(judge):
    assert judge(a=1.8).headline.startswith("a earns")
    many = judge(a=1.8, trials=50)
    assert many.headline.startswith("No model")
    assert "cannot be told from zero" in many.points[0] and "allowing for 50 comparisons" in many.points[0]


@pytest.mark.parametrize(
    ("start", "simulated", "trials", "count"),
    [("2013-01-02", False, None, 2 + 125), ("2013-01-02", True, 40, 40), ("2019-01-02", False, None, 2)],
)
def test_the_variants_behind_a_preset_count_on_the_dates_that_chose_it(make, start, simulated, trials, count):
    nets = {"switching": make.noise(2, start=start), "momentum": make.noise(0, seed=1, start=start)}
    evidence = weigh_runs([make.run(nets, simulated=simulated, settings={"preset": "default", "trials": trials})])
    assert (evidence.trials, evidence.against_baseline[0].comparisons) == (count, count - 1)


def test_a_renamed_model_is_judged_as_what_it_is(make):
    sources = {"a": "switching", "b": "resnet", "c": "linear", "my base": "momentum"}
    nets = {name: make.noise(seed, seed=seed) for seed, name in enumerate(sources)}
    settings = {"preset": "default", "model": [f"{name}={source}" for name, source in sources.items()]}
    evidence = weigh_runs([make.run(nets, settings=settings)])
    assert evidence.trials == 4 + 125 and {finding.rival.label for finding in evidence.against_baseline} == {"my base"}
    assert any(point.startswith("b leads a") for point in verdict(evidence).points)


def test_more_risk_alone_does_not_beat_momentum(judge, make):
    net = make.noise(4)
    assert "nothing reliably beats" in judge(a=net * 3, momentum=net).headline


def test_the_switch_is_set_against_its_control_even_when_another_model_leads(judge):
    points = judge(linear=2, resnet=1, switching=0.25).points
    assert any(point.startswith("resnet leads switching by 0.75 in Sharpe, which could be luck") for point in points)
    assert "Add --model momentum" in points[-1]


def test_a_reliable_loser_is_named(judge):
    assert "a loses more than luck would explain." in judge(a=-4, momentum=0).points


def test_a_ruined_model_never_leads_though_its_sharpe_is_highest(judge, make):
    said = judge(a=make.series([0.05] * 400 + [-1.0]), b=0.1)
    assert said.points[0].startswith("Ruined, and left out of every test: a.")
    assert said.points[1].startswith("b has a Sharpe of 0.10")


def test_what_cannot_be_judged_is_not(judge, make):
    assert judge(a=make.noise(9, days=59)).headline == "Too short to judge: 59 trading days."
    assert judge(a=make.series([0.01, -1.2])).headline == "Every model was ruined."
    assert judge(a=make.series([0.0] * 100)).headline == "Nothing to judge."
