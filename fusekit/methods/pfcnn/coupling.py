"""Coupling rates: reading them, and the paper's search for them."""

from collections.abc import Callable

from fusekit.errors import UsageError

Rates = tuple[float, ...]
"""The share of coupled filters in each of the four layers."""

_UNCOUPLED = (0.0, 0.0, 0.0, 0.0)
_STEP = 0.25


def parse_rates(text: str) -> Rates | None:
    """None asks for the search."""
    if text in ("search", "none"):
        return _UNCOUPLED if text == "none" else None
    try:
        rates = tuple(float(rate) for rate in text.split(","))
    except ValueError:
        rates = ()
    if len(rates) != len(_UNCOUPLED) or not all(0 <= rate <= 1 for rate in rates):
        raise UsageError(
            f"coupling={text}: give none, search, or four rates from 0 to 1, as in 0,0.25,0.5,0.75"
        )
    return rates


def search_rates(error_of: Callable[[Rates], float]) -> Rates:
    """From the last layer to the first, raise a layer's rate for as long as the error falls."""
    best: Rates = _UNCOUPLED
    least = error_of(best)
    for layer in reversed(range(len(best))):
        while best[layer] < 1:
            trial = (*best[:layer], best[layer] + _STEP, *best[layer + 1 :])
            if (error := error_of(trial)) >= least:
                break
            best, least = trial, error
    return best
