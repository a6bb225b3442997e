"""Searching, filtering and grouping models."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import TypeVar

from harness.board.listing import UNSTATED, Listing
from harness.board.view import Control, Visit

Listed = TypeVar("Listed", bound=Listing)

_SEARCH = "q"
_SIZES = {"under 1B": 1, "1B to 10B": 10, "10B to 100B": 100, "100B or more": float("inf")}


def _size_band(listing: Listing) -> str:
    if (billions := listing.billions) is None:
        return UNSTATED
    return next(band for band, under in _SIZES.items() if billions < under)


_FILTERS: dict[str, Callable[[Listing], str]] = {
    "category": lambda listing: listing.category,
    "organisation": lambda listing: listing.organisation,
    "size": _size_band,
    "source": lambda listing: listing.source,
}
_GROUPS: dict[str, Callable[[Listing], str]] = {
    "model": lambda listing: listing.name,
    "category": _FILTERS["category"],
    "family": lambda listing: listing.family,
    "organisation": _FILTERS["organisation"],
}
GROUPINGS = {name: name.capitalize() for name in _GROUPS}


def facets(listing: Listing) -> dict[str, str]:
    """What each control is matched against."""
    words = listing.name, listing.record.model, listing.family, listing.organisation
    values = {key: value_of(listing) for key, value_of in _FILTERS.items()}
    return values | {_SEARCH: " ".join([*words, listing.category]).lower()}


def filtered(visit: Visit, listings: Sequence[Listed]) -> tuple[list[Control], list[Listed]]:
    """The controls, and the models that pass them. Every word of the search must be found."""
    search = visit.search(_SEARCH, "Search")
    known = [facets(listing) for listing in listings]
    choices = []
    for key in _FILTERS:
        values = {each[key] for each in known}
        ordered = [band for band in _SIZES if band in values]
        ordered += sorted(values - set(ordered), key=str.casefold)
        options = {"": "All"} | {v: "“All”" if v == "All" else v for v in ordered}
        choices.append(visit.choice(key, key.capitalize(), options))
    words = search.chosen.lower().split()
    passed = [
        listing
        for listing, has in zip(listings, known, strict=True)
        if all(word in has[_SEARCH] for word in words)
        and all(choice.chosen in ("", has[choice.key]) for choice in choices)
    ]
    return [search, *choices], passed


def grouped(listings: Sequence[Listing], by: str) -> dict[str, list[Listing]]:
    """The largest group first, and equal ones in the order given."""
    groups = defaultdict(list)
    for listing in listings:
        groups[_GROUPS[by](listing)].append(listing)
    return dict(sorted(groups.items(), key=lambda group: -len(group[1])))
