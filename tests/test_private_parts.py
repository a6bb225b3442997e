"""The parts of libraries that we rely on and that they don't promise to keep.

Each library is capped at the release that was tested. Raise a cap once these pass on the next.
"""

import inspect
import tomllib
from importlib import metadata
from pathlib import Path

import pytest
import torch
from packaging.requirements import Requirement
from packaging.version import Version

from harness.core import hub
from harness.core.prepack import prepacked
from tests.tiny import make_model


@pytest.mark.parametrize("name", ["huggingface_hub", "ray", "streamlit", "torch"])
def test_the_cap_admits_the_installed_release_and_not_the_next(name):
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    listed = map(Requirement, project["dependencies"] + project["optional-dependencies"]["ray"])
    (allowed,) = (each.specifier for each in listed if each.name == name)
    installed = Version(metadata.version(name))

    assert installed in allowed
    assert Version(f"{installed.major}.{installed.minor + 1}") not in allowed


def test_ray_still_has_the_switches_that_keep_a_local_cluster_private():
    """Read from its source, since a cluster that ignored them would reach the network."""
    from ray._private import node, services

    assert "ray_constants.ENABLE_RAY_CLUSTER" in inspect.getsource(services.get_node_ip_address)
    assert "self.start_api_server(" in inspect.getsource(node.Node.start_head_processes)


def test_streamlit_still_looks_up_its_address_through_the_functions_that_we_replace():
    from streamlit.web.server.server_util import is_url_from_allowed_origins

    source = inspect.getsource(is_url_from_allowed_origins)

    assert "net_util.get_external_ip" in source
    assert "net_util.get_internal_ip" in source


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="This torch has no oneDNN")
@torch.inference_mode()
def test_onednn_still_packs_a_layer_and_gives_its_values():
    layer, inputs = torch.nn.Linear(16, 8), torch.randn(3, 16)
    expected = layer(inputs)

    with prepacked(layer):
        layer.weight.zero_()  # Only the packed copy has the values now.
        torch.testing.assert_close(layer(inputs), expected)
    assert torch.ops.mkldnn._is_mkldnn_bf16_supported() in (True, False)


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="This torch has no oneDNN")
@pytest.mark.parametrize("model_type", ["mixtral", "gpt_oss"])  # Their weights lie opposite ways.
@pytest.mark.parametrize("tokens", [[5], list(range(40))], ids=["idle experts", "busy experts"])
@torch.inference_mode()
def test_transformers_still_runs_experts_through_the_product_that_we_pack(model_type, tokens):
    model, inputs = make_model(model_type, num_local_experts=8), torch.tensor([tokens])
    expected = model(inputs).logits

    with prepacked(model):
        for stack in (each for each in model.parameters() if each.dim() == 3):
            stack.zero_()
        torch.testing.assert_close(model(inputs).logits, expected, atol=1e-4, rtol=1e-4)
    assert not torch.allclose(model(inputs).logits, expected, atol=0.1)


def test_the_hub_and_transformers_still_read_the_offline_switch_at_each_call(monkeypatch):
    import huggingface_hub
    import transformers.utils.hub

    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(hub, "_is_reachable", lambda endpoint, minute: False)
    readers = (huggingface_hub.is_offline_mode, transformers.utils.hub.is_offline_mode)

    with hub.hub_or_cache("org/model"):
        assert all(is_offline() for is_offline in readers)
    assert not any(is_offline() for is_offline in readers)
