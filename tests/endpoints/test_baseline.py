"""Where the baseline of a served model runs."""

import json

from tests.endpoints.fake import MODEL


def test_no_weights_are_fetched_unasked(serve, cli, tiny_pack):
    server = serve()

    result = cli("eval", "--endpoint", server.url, "--pack", tiny_pack, "--baseline", "org/big")

    assert (result.exit_code, server.posts) == (1, [])
    assert "--baseline-endpoint local" in result.stderr


def test_a_served_baseline_is_sampled_once_and_then_found_by_name(serve, cli, tiny_pack):
    tuned, base = serve("vllm"), serve("tgi", models=("org/model",), template=False)
    command = ["eval", "--endpoint", tuned.url, "--pack", tiny_pack, "--json"]

    first = json.loads(cli(*command, "--baseline-endpoint", base.url).stdout)
    again = json.loads(cli(*command, "--baseline", "org/model").stdout)

    assert (first["model"], first["baseline"]["models"]) == (MODEL, ["org/model"])
    assert first == again
    assert [path for path, _ in base.posts] == ["/generate"] * (4 + 24)
