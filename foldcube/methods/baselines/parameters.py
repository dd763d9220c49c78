"""What each parameter of the fuzzy and baseline classifiers may be, and grids of them."""

from collections.abc import Callable, Mapping, Sequence
from math import inf
from numbers import Integral, Real
from operator import itemgetter
from typing import Any

from foldcube.errors import did_you_mean

Settings = Sequence[Mapping[str, Any]]


def _number(value: Any, above: float = 0, up_to: float = inf) -> bool:
    real = isinstance(value, Real) and not isinstance(value, bool)
    return real and above < value <= up_to and value != inf


_POSITIVE = ("a number above 0", _number)
_COUNT = ("a whole number from 1", lambda value: isinstance(value, Integral) and _number(value))
_ACCEPTED: dict[str, tuple[str, Callable[[Any], bool]]] = {
    **dict.fromkeys(["C", "alpha", "h", "tau", "tol"], _POSITIVE),
    **dict.fromkeys(["n_rules", "max_rounds"], _COUNT),
    "gamma": ("a number from 0", lambda value: _number(value) or value == 0),
    "threshold": ("a number above 0 and up to 1", lambda value: _number(value, up_to=1)),
    "m": ("'auto' or a number above 1", lambda value: _number(value, 1) or value == "auto"),
    "sigma": ("'scale' or a number above 0", lambda value: _number(value) or value == "scale"),
    "mode": ("'fcm' or 'online'", lambda value: value in ("fcm", "online")),
    "solver": ("'exact' or 'published'", lambda value: value in ("exact", "published")),
}


def checked_settings(estimator: Any, candidates: Settings) -> Settings:
    """Each candidate laid over the estimator's own parameters. ValueError if one is not valid."""
    own = estimator.get_params(deep=False)
    settings = [{**own, **candidate} for candidate in candidates]
    for name in sorted({name for candidate in candidates for name in candidate} - own.keys()):
        raise ValueError(
            f"{type(estimator).__name__} has no parameter {name!r}. {did_you_mean(name, own)}"
        )
    for name in sorted(own.keys() & _ACCEPTED.keys()):
        words, accepts = _ACCEPTED[name]
        values = list(map(itemgetter(name), settings))
        for value in dict(zip(map(id, values), values, strict=True)).values():
            if not accepts(value):
                raise ValueError(
                    f"{name} of {type(estimator).__name__} must be {words}; got {value!r}."
                )
    return settings


def grouped(
    settings: Settings, *names: str, among: Sequence[int] | None = None
) -> dict[tuple[Any, ...], list[int]]:
    """The positions of the settings that agree on ``names``, by those values."""
    groups: dict[tuple[Any, ...], list[int]] = {}
    positions = range(len(settings)) if among is None else among
    chosen = [settings[position] for position in positions]
    keys = zip(*(map(itemgetter(name), chosen) for name in names), strict=True)
    for key, position in zip(keys, positions, strict=True):
        groups.setdefault(key, []).append(position)
    return groups
