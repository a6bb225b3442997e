"""Reading a pack's answers as the paper did: with an LLM judge and API embeddings."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import Field, JsonValue, NonNegativeFloat

from harness.core.errors import HarnessError
from harness.core.records import Record, content_hash
from harness.endpoints.address import KeyHeader, find_address
from harness.instrument.api_embedder import ApiEmbedder
from harness.instrument.judge import Judge
from harness.instrument.judge_prompt import instructions
from harness.packs.pack import Pack, load_pack
from harness.packs.settings import RemoteModel
from harness.runs.run import Run


class RemoteInstrument(Record):
    """Either part may be left to the pack. Keys are named by their environment variable."""

    judge: str | None = None
    judge_endpoint: str | None = Field(default=None, repr=False)
    judge_api_key_env: str | None = Field(default=None, repr=False)
    judge_price: tuple[NonNegativeFloat, NonNegativeFloat] | None = None
    """Dollars for a million tokens in and out, where the provider doesn't publish them."""
    embedder: str | None = None
    embedder_endpoint: str | None = Field(default=None, repr=False)
    """By default the judge's, with its key."""
    embedder_api_key_env: str | None = Field(default=None, repr=False)
    embedder_price: NonNegativeFloat | None = None
    api_key_header: KeyHeader | None = Field(default=None, repr=False)

    def applied_to(self, pack: str | Path | Pack) -> Pack:
        """The pack with this instrument, which then reads its baselines too."""
        pack = load_pack(pack)
        changed: dict[str, object] = {}
        if self.judge or (self.judge_endpoint and not self.embedder):
            changed["judge"] = _remote(
                "judge",
                self.judge,
                self.judge_endpoint,
                self.judge_api_key_env,
                self.api_key_header,
                self.judge_price,
            )
            changed["judge_wording"] = content_hash(instructions(pack))
        if self.embedder or self.embedder_endpoint:
            shared_key = None if self.embedder_endpoint else self.judge_api_key_env
            endpoint = self.embedder_endpoint or self.judge_endpoint
            price = None if self.embedder_price is None else (self.embedder_price, 0.0)
            remote = _remote(
                "embedder",
                self.embedder,
                endpoint,
                self.embedder_api_key_env or shared_key,
                self.api_key_header,
                price,
            )
            changed |= {"embedding_api": remote, "embedder": f"{remote.model} at {remote.public}"}
        if not changed:
            return pack
        return pack.with_instrument(pack.settings.instrument.model_copy(update=changed))


def check_instrument(pack: Pack) -> None:
    """Show a wrong key, or a price that a cap lacks, before any sampling."""
    parts = _remote_parts(pack)
    for each in parts:
        each.part.meter  # noqa: B018 - refuses a cap that it can't keep to
    for each in parts:
        each.greet()


def estimate_instrument(
    pack: Pack, runs: Sequence[Run], unwritten: int
) -> dict[str, dict[str, JsonValue]]:
    """What the judge and the embedder may be asked, for these runs and so many more answers.

    The pack's baselines are read too.
    """
    found: dict[str, dict[str, JsonValue]] = {}
    for each in _remote_parts(pack):
        texts = [answer.text for run in (*runs, *pack.baselines) for answer in run.answers]
        part = each.part
        work = each.workload(texts, unwritten, pack.settings.protocol.max_new_tokens)
        facts: dict[str, JsonValue] = {"model": part.remote.model, "endpoint": part.remote.public}
        facts |= {"requests": work.requests, "prompt_tokens": work.tokens_in}
        if prices := part.meter.prices:
            most = prices.of(work.tokens_in, work.most_tokens_out, work.requests)
            facts["most_dollars"] = round(most, 4)
        found[part.role] = facts
    return found


def _remote_parts(pack: Pack) -> list[Judge | ApiEmbedder]:
    settings = pack.settings.instrument
    judges = [Judge(pack, settings.judge)] if settings.judge else []
    return [*judges, *([ApiEmbedder(settings.embedding_api)] if settings.embedding_api else [])]


def _remote(
    part: str,
    model: str | None,
    endpoint: str | None,
    key: str | None,
    header: str | None,
    price: tuple[float, float] | None,
) -> RemoteModel:
    if not (model and endpoint):
        raise HarnessError(f"Give both --{part} and --{part}-endpoint: the model, and its server.")
    return RemoteModel(
        model=model,
        public=find_address(endpoint, key).distinct,
        endpoint=endpoint,
        api_key_env=key,
        api_key_header=header,
        price=price,
    )
