"""Reading a pack's answers as the paper did: with an LLM judge and API embeddings."""

from pathlib import Path

from pydantic import Field

from harness.core.errors import HarnessError
from harness.core.records import Record, content_hash
from harness.packs.pack import Pack, load_pack
from harness.packs.settings import RemoteModel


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


def check_instrument(pack: Pack) -> None:
    """Send a judge and an embedder one word each, so that a wrong key shows before any sampling."""
    from harness.endpoints.address import find_address
    from harness.endpoints.client import connect
    from harness.endpoints.failures import EndpointError

    settings = pack.settings.instrument
    # A list of models would be free, but some providers give theirs to any key.
    greeting = {"messages": [{"role": "user", "content": "Hello"}], "max_tokens": 1}
    for remote, route, body in (
        (settings.judge, "chat/completions", greeting),
        (settings.embedding_api, "embeddings", {"input": ["Hello"]}),
    ):
        if remote is None:
            continue
        with connect(find_address(remote.endpoint, remote.api_key_env), 1) as client:
            try:
                client.run(client.post(route, {"model": remote.model, **body}, dict))
            except EndpointError as error:
                # To find fault with a field, the server had to accept the key.
                if not error.refused or "api key" in error.failure.message.lower():
                    raise


def _remote(part: str, model: str | None, endpoint: str | None, key: str | None) -> RemoteModel:
    from harness.endpoints.address import find_address

    if not (model and endpoint):
        raise HarnessError(f"Give both --{part} and --{part}-endpoint: the model, and its server.")
    public = find_address(endpoint, key).public
    return RemoteModel(model=model, public=public, endpoint=endpoint, api_key_env=key)
