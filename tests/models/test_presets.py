import pytest

from switchnet.runners.settings import resolve_settings

ENHANCED = resolve_settings(preset="enhanced")


@pytest.mark.parametrize(
    ("given", "dropped"),
    [
        ({"top": 50}, {"weighting", "tranches"}),
        ({"buffer": 0.1}, {"weighting", "tranches"}),
        ({"rebalance": "daily"}, {"tranches"}),
        ({"long": 1, "short": 0}, {"target_volatility"}),
        ({"long": 1, "target_volatility": 0.1}, set()),
        ({"label": "median"}, {"momentum_prior"}),
        ({"top": 0, "rebalance": "weekly"}, set()),
    ],
)
def test_a_preset_gives_up_only_what_would_forbid_or_undo_a_setting_that_is_given(given, dropped):
    defaults = vars(resolve_settings())
    expected = vars(ENHANCED) | {key: defaults[key] for key in dropped} | given
    assert vars(resolve_settings(preset="enhanced", **given)) == expected
