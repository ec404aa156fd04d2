"""A user's own model, wherever it comes from: loading it, and telling a torch module from an estimator."""

from __future__ import annotations

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any

from switchnet.errors import InputError, SettingsError
from switchnet.feeds.bars import Bars
from switchnet.feeds.filters import Universe
from switchnet.models.forecaster import Forecaster
from switchnet.models.own.files import UserCode, load_definition
from switchnet.models.own.objects import labelled
from switchnet.models.recipes import Training
from switchnet.models.registry import ESTIMATOR, NETWORK, Model

_EITHER = "It must be a torch.nn.Module, or have fit(X, y) and predict(X) or predict_proba(X)."


def load_own(model: Model, try_out: Callable[[Any], None], contract: str) -> UserCode:
    """`try_out` uses it once. `contract` is a sentence on what it has to be, should that fail."""
    try:
        if model.file is not None:
            return load_definition(model.file, model.source, try_out)
        made = labelled(model.source, f'Pass it again from Python, as model={{"{model.name}": ...}}.')
        try_out(made)
        return UserCode(made, digest=model.source.partition(":")[2])
    except InputError:
        raise
    except Exception as error:
        named = f"--model {model}" if model.file else f"The model {model.name}"
        raise SettingsError(f"{named} failed: {type(error).__name__}: {error}. {contract}") from error


def _is_torch(made: object) -> bool:
    """Without loading torch, which an estimator does not need."""
    return any(
        base.__module__.startswith("torch.nn.") for base in (made if isinstance(made, type) else type(made)).mro()
    )


def _check_either(made: object) -> None:
    if not _is_torch(made) and not hasattr(made, "fit"):
        raise TypeError("it is not a torch.nn.Module, and has no fit")


class Own:
    """Stands in the registry for a model whose kind is known only once it is loaded."""

    @staticmethod
    def unfitted(model: Model, universe: Universe, training: Training, bars: Bars) -> Forecaster:
        kind = NETWORK if _is_torch(load_own(model, _check_either, _EITHER).made) else ESTIMATOR
        return resolve_name(kind.forecaster).unfitted(model.of_kind(kind), universe, training, bars)
