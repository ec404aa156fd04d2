"""The evidence, in words."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from switchnet.reports.run.evidence import Evidence, Finding
from switchnet.reports.run.variants import BASELINE, Variant, have_benchmark, ratio_word
from switchnet.reports.significance import MIN_DAYS, luckiest_sharpe
from switchnet.reports.stats.performance import ACTIVE_FIGURES, FIGURES
from switchnet.reports.words import counted, listed, p_value

_sharpe = FIGURES["sharpe"]
_INDEX = "Index"
"""What a run calls the benchmark that it took from --index."""


@dataclass(frozen=True)
class Verdict:
    headline: str
    points: list[str]


def _who(findings: Sequence[Finding], verb: str) -> str:
    """Such as "a earns" or "a and b earn"."""
    names = listed([finding.variant.label for finding in findings])
    return f"{names} {verb}s" if len(findings) == 1 else f"{names} {verb}"


def _allowing(finding: Finding) -> str:
    alone = p_value(finding.estimate.p)
    text = f"p < {alone[1:]}" if alone.startswith("<") else f"p = {alone}"
    if finding.comparisons > 1:
        text += f", or {p_value(finding.p)} allowing for {finding.comparisons:,} comparisons"
    return text


def _headline(evidence: Evidence) -> str:
    earners = [finding for finding in evidence.against_zero if finding.ahead]
    winners = [finding for finding in evidence.against_baseline if finding.ahead]
    verb, how = ("beat", "the benchmark by more") if have_benchmark(evidence.variants) else ("earn", "more")
    who_earns = _who(earners, verb) if earners else f"No model {verb}s"
    profit = f"{who_earns} {how} than luck would explain"
    if not evidence.against_baseline:
        return f"{profit}."
    who_beats = _who(winners, "beat") if winners else "nothing reliably beats"
    a_contender_earns = any(not finding.variant.is_baseline for finding in earners)
    conjunction = "and" if a_contender_earns == bool(winners) else "but"
    return f"{profit}, {conjunction} {who_beats} {BASELINE}."


def _duel(finding: Finding, ratio: str) -> str:
    assert finding.rival is not None
    first, second, gap = finding.variant.label, finding.rival.label, finding.estimate.value
    if finding.variant.net.equals(finding.rival.net):
        return f"{first} and {second} have identical returns."
    reading = "more than luck would explain" if finding.ahead or finding.behind else "which could be luck"
    side = "leads" if gap >= 0 else "trails"
    return f"{first} {side} {second} by {_sharpe(abs(gap))} in {ratio}, {reading} ({_allowing(finding)})."


def _tests_the_switch(finding: Finding) -> bool:
    """The paper's claim is that the switch helps, and resnet is the same network without it."""
    if finding.rival is None or finding.rival.run is not finding.variant.run:
        return False
    return {finding.variant.model.source, finding.rival.model.source} == {"switching", "resnet"}


def _against_benchmark(variant: Variant) -> list[str]:
    exposure, name = variant.model.exposure, variant.run.benchmark
    if not exposure:
        return [f"{variant.label} is dollar neutral, so its benchmark is cash, and that ratio is its Sharpe."]
    hurdle = name if exposure == 1 else f"{name} at {exposure:.0%} of equity, and the rest in cash"
    active, error = (ACTIVE_FIGURES[key](variant.figures[key]) for key in ("active_return", "tracking_error"))
    point = f"Its active return is {active} a year, with a tracking error of {error}. The benchmark: {hurdle}."
    if name == _INDEX and exposure > 0:
        point += " If that leaves out dividends, it is too easy to beat: give --benchmark a total return."
    return [point]


def _points(evidence: Evidence) -> list[str]:
    best = evidence.against_zero[0]
    row, key, ratio = evidence.headline.loc[best.variant.label], evidence.key, ratio_word(evidence.variants)
    active = have_benchmark(evidence.variants)
    a_ratio = f"an {ratio}" if active else f"a {ratio}"
    has = f"has the highest {ratio}," if len(evidence.against_zero) > 1 else f"has {a_ratio} of"
    differs = "differs from" if best.ahead or best.behind else "cannot be told from"
    nothing = "the benchmark's" if active else "zero"
    points = [
        f"{best.variant.label} {has} {_sharpe(row[key])} (95% interval {_sharpe(row[f'{key}_low'])} to "
        f"{_sharpe(row[f'{key}_high'])}). Its return {differs} {nothing} ({_allowing(best)})."
    ]
    if active:
        points += _against_benchmark(best.variant)
    if evidence.against_baseline:
        winners = (finding for finding in evidence.against_baseline if finding.ahead)
        points.append(_duel(next(winners, evidence.against_baseline[0]), ratio))
    if evidence.between:
        points.append(_duel(next(filter(_tests_the_switch, evidence.between), evidence.between[0]), ratio))
    if evidence.trials > 1:
        luck = _sharpe(luckiest_sharpe(len(best.variant.net), evidence.trials, best.variant.year))
        tries = f"{evidence.trials:,} tries"
        if evidence.tuned:
            tries += f" ({evidence.tuned:,} of them chose the preset, on these dates)"
        points.append(f"With no skill at all, the best of {tries} would show {a_ratio} near {luck}.")
    if losers := [finding for finding in evidence.against_zero if finding.behind]:
        who_loses = f"{_who(losers, 'trail')} the benchmark by" if active else _who(losers, "lose")
        points.append(f"{who_loses} more than luck would explain.")
    if not any(variant.is_baseline for variant in evidence.variants):
        points.append(f"There is no test against {BASELINE}. Add --model {BASELINE} to get one.")
    return points


def verdict(evidence: Evidence) -> Verdict:
    ruined = [variant.label for variant in evidence.variants if variant.model.ruined]
    ruin = [f"Ruined, and left out of every test: {listed(ruined)}. Equity fell to zero or below."] if ruined else []
    if evidence.against_zero:
        return Verdict(_headline(evidence), ruin + _points(evidence))
    if len(ruined) == len(evidence.variants):
        return Verdict("Every model was ruined.", ruin)
    days = len(evidence.variants[0].run.market)
    if days < MIN_DAYS:
        reason = f"Tests and intervals need {MIN_DAYS} days. Annual figures from so few mean little."
        return Verdict(f"Too short to judge: {counted(days, 'trading day')}.", [*ruin, reason])
    return Verdict("Nothing to judge.", [*ruin, "Returns that never vary have no Sharpe and cannot be tested."])
