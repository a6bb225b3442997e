"""Whether stored scores were made with today's pack and scoring."""

from pydantic import BaseModel

from harness.packs.pack import Pack
from harness.scoring.measures import SCORING_VERSION

RENEW_ENTRY = "`harness verify --update` renews it from its stored answers, with no sampling."
UPGRADE = "That is newer than what is installed here. Upgrade monoculture-harness."


class Stamp(BaseModel):
    """What every version of scores.json says of how it was made."""

    pack_version: int | None
    pack_hash: str
    scoring_version: int
    answers_hash: str

    def is_newer(self, pack: Pack) -> bool:
        """Whether renewing the scores here would set them back."""
        later_pack = pack.version is not None and (self.pack_version or 0) > pack.version
        return later_pack or self.scoring_version > SCORING_VERSION


def why_stale(stamp: Stamp, pack: Pack) -> str | None:
    causes = []
    if stamp.scoring_version != SCORING_VERSION:
        release = "an earlier" if stamp.scoring_version < SCORING_VERSION else "a later"
        causes.append(
            f"by {release} release (scoring version {stamp.scoring_version}, now {SCORING_VERSION})"
        )
    if (stamp.pack_version, stamp.pack_hash) != (pack.version, pack.hash):
        then, now = _edition(stamp.pack_version, stamp.pack_hash), _edition(pack.version, pack.hash)
        causes.append(f"with another version of the {pack.name} pack ({then}, now {now})")
    return f"It was scored {' and '.join(causes)}." if causes else None


def _edition(version: int | None, pack_hash: str) -> str:
    return f"{'a draft' if version is None else f'version {version}'} with hash {pack_hash:.16}"
