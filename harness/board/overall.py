"""The ranking over every pack."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import lru_cache

from harness.analysis.intervals import UNDEFINED, Interval
from harness.analysis.variety import geometric_mean
from harness.board.board import Board
from harness.board.listing import Listing
from harness.board.places import by_rank, places
from harness.report.measures import VARIETY_KEPT
from harness.report.wording import listed
from harness.scoring.standing import Standing


@dataclass(frozen=True, eq=False, kw_only=True)
class OverallListing(Listing):
    """A model's least confirmed listing, but with its overall rank and standing."""

    by_pack: Mapping[str, Listing | None]

    @property
    def variety_kept(self) -> Interval:
        """The geometric mean over the packs, unless one is lacking or unranked."""
        return geometric_mean(
            [
                each.figure(VARIETY_KEPT) if each and each.standing != "unranked" else UNDEFINED
                for each in self.by_pack.values()
            ]
        )

    @property
    def standing(self) -> Standing:
        found = [each.standing if each else "unranked" for each in self.by_pack.values()]
        if "collapsed" in found and "unranked" not in found:
            return "collapsed"
        return "unranked" if self.variety_kept.value is None else "ranked"

    @property
    def marks(self) -> tuple[str, ...]:
        runs = filter(None, self.by_pack.values())
        return tuple(dict.fromkeys(mark for each in runs for mark in each.marks))

    @property
    def failed(self) -> int:
        return sum(each.failed for each in self.by_pack.values() if each)

    @property
    def standing_reason(self) -> str:
        if lacking := [pack for pack, each in self.by_pack.items() if not each]:
            return f"It lacks {listed(lacking)}."
        for pack, each in self.by_pack.items():
            if each and each.standing == self.standing != "ranked":
                return f"On {pack}: {each.standing_reason}"
        if self.standing == "ranked":
            return "It is ranked on every pack."
        return "A pack has no baselines to measure it against."


@lru_cache(2)
def overall_listings(*boards: Board) -> list[OverallListing]:
    """Every model once: first those with a rank on every pack, and then the others."""
    packs = [board.pack.name for board in boards]
    models: dict[object, dict[str, Listing | None]] = {}
    for board in boards:
        for identity, listing in board.by_identity.items():
            models.setdefault(identity, dict.fromkeys(packs))[board.pack.name] = listing
    unranked = []
    for by_pack in models.values():
        runs = filter(None, by_pack.values())
        first = min(runs, key=lambda each: (not each.is_self_reported, each.source == "reproduced"))
        own = {field.name: getattr(first, field.name) for field in fields(first)}
        unranked.append(OverallListing(**own, by_pack=by_pack))
    ranks = places([(each, each.standing, each.variety_kept) for each in unranked])
    ranked = (
        replace(each, rank=rank, would_rank=would_rank)
        for each, (rank, would_rank) in zip(unranked, ranks, strict=True)
    )
    return sorted(ranked, key=by_rank)
