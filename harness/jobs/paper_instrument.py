"""Reading a pack's answers as the paper did: with an LLM judge and API embeddings."""

from pathlib import Path

from pydantic import Field

from harness.errors import HarnessError
from harness.packs.pack import Pack, load_pack
from harness.packs.settings import RemoteModel
from harness.runs.records import Record, content_hash


class RemoteInstrument(Record):
    """Either part may be left to the pack. Keys are named by their environment variable."""

    judge: str | None = None
    judge_endpoint: str | None = Field(default=None, repr=False)
    judge_api_key_env: str | None = Field(default=None, repr=False)
    embedder: str | None = None
    embedder_endpoint: str | None = Field(default=None, repr=False)
    """By default the judge's, with its key."""
    embedder_api_key_env: str | None = Field(default=None, repr=False)

    def applied_to(self, pack: str | Path | Pack) -> Pack:
        """The pack with this instrument, which then reads its baselines too."""
        from harness.instrument.judge_prompt import instructions

        pack = load_pack(pack)
        changed: dict[str, object] = {}
        if self.judge or (self.judge_endpoint and not self.embedder):
            changed["judge"] = _remote(
                "judge", self.judge, self.judge_endpoint, self.judge_api_key_env
            )
            changed["judge_wording"] = content_hash(instructions(pack))
        if self.embedder or self.embedder_endpoint:
            shared_key = None if self.embedder_endpoint else self.judge_api_key_env
            endpoint = self.embedder_endpoint or self.judge_endpoint
            remote = _remote(
                "embedder", self.embedder, endpoint, self.embedder_api_key_env or shared_key
            )
            changed |= {"embedding_api": remote, "embedder": f"{remote.model} at {remote.public}"}
        if not changed:
            return pack
        return pack.with_instrument(pack.settings.instrument.model_copy(update=changed))


def _remote(part: str, model: str | None, endpoint: str | None, key: str | None) -> RemoteModel:
    from harness.endpoints.address import find_address

    if not (model and endpoint):
        raise HarnessError(f"Give both --{part} and --{part}-endpoint: the model, and its server.")
    public = find_address(endpoint, key).public
    return RemoteModel(model=model, public=public, endpoint=endpoint, api_key_env=key)
