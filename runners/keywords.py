"""The settings as keywords, for editors and type checkers. Written by `make generate`: do not edit."""

from __future__ import annotations

from datetime import date
from typing import Any, Literal, TypedDict

from switchnet.feeds.sources import Source


class SourcesKeywords(TypedDict, total=False):
    data: Source | None
    prices: Source | None
    index: Source | None
    vix: Source | None
    sectors: Source | None
    factors: Source | None
    members: Source | None
    no_short: Source | None
    features: Source | list[Source] | None
    market_features: Source | list[Source] | None
    feature_lag: int | None
    feature_max_age: int | None
    benchmark: Source | None
    calendar: str | None
    market_lag: int | None
    columns: str | list[str] | None
    date_format: str | None


class ScopeKeywords(TypedDict, total=False):
    model: Any
    scores: Any
    blend: Any
    start: date | str | None
    end: date | str | None
    trials: int | None


class UniverseKeywords(TypedDict, total=False):
    min_price: float | None
    min_cap: float | None
    min_volume: float | None
    max_names: int | None


class TrainingKeywords(TypedDict, total=False):
    preset: Literal["default", "enhanced", "paper", "slides"] | None
    inputs: Literal["paper", "wide"] | None
    label: Literal["median", "residual"] | None
    horizon: int | None
    momentum_prior: float | None
    train_years: int | None
    window: Literal["rolling", "expanding"] | None
    refit: Literal["yearly", "quarterly"] | None
    seed: int | None
    ensemble: int | None
    steps: int | None
    width: int | None
    depth: int | None
    learning_rate: float | None
    dropout: float | None
    weight_decay: float | None
    device: Literal["auto", "cpu", "cuda"] | None


class TermsKeywords(TypedDict, total=False):
    long: float | None
    short: float | None
    quantile: float | None
    top: int | None
    buffer: float | None
    max_weight: float | None
    max_participation: float | None
    portfolio: Any
    rank_within: Literal["universe", "sector"] | None
    neutralize: bool | None
    weighting: Literal["deciles", "risk"] | None
    target_volatility: float | None
    rebalance: Literal["monthly", "weekly", "daily", "quarterly", "scores"] | None
    tranches: int | None
    lag: int | None
    cost_bps: float | None
    borrow_bps: float | None
    impact: float | None
    capital: float | None
    engine: Literal["panel", "feeds"] | None


class TermsListsKeywords(TypedDict, total=False):
    """Each is one value, or a list."""

    long: Any
    short: Any
    quantile: Any
    top: Any
    buffer: Any
    max_weight: Any
    max_participation: Any
    portfolio: Any
    rank_within: Any
    neutralize: Any
    weighting: Any
    target_volatility: Any
    rebalance: Any
    tranches: Any
    lag: Any
    cost_bps: Any
    borrow_bps: Any
    impact: Any
    capital: Any
    engine: Any


class RunKeywords(SourcesKeywords, ScopeKeywords, UniverseKeywords, TrainingKeywords, TermsKeywords):
    pass


class CheckKeywords(SourcesKeywords, UniverseKeywords, total=False):
    train_years: int | None


class StoredKeywords(SourcesKeywords, total=False):
    device: Literal["auto", "cpu", "cuda"] | None


class OrdersKeywords(StoredKeywords, total=False):
    scores: Any


class ReplayKeywords(StoredKeywords, TermsListsKeywords, total=False):
    end: date | str | None
