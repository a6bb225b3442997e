"""One file for each server. A new one also gets a place in `SERVERS`."""

from harness.endpoints.servers.anthropic import Anthropic
from harness.endpoints.servers.azure import Azure
from harness.endpoints.servers.gemini import Gemini
from harness.endpoints.servers.hugging_face import HuggingFace
from harness.endpoints.servers.litellm import LiteLlm
from harness.endpoints.servers.llama_cpp import LlamaCpp
from harness.endpoints.servers.lm_studio import LmStudio
from harness.endpoints.servers.ollama import Ollama
from harness.endpoints.servers.openai import OpenAi
from harness.endpoints.servers.openrouter import OpenRouter
from harness.endpoints.servers.server import Server
from harness.endpoints.servers.sglang import SgLang
from harness.endpoints.servers.tgi import Tgi
from harness.endpoints.servers.transformers_serve import TransformersServe
from harness.endpoints.servers.vllm import Vllm

# In the order of detection. Those that the list of models gives away come first.
SERVERS: tuple[Server, ...] = (
    Vllm(),
    SgLang(),
    LlamaCpp(),
    OpenRouter(),
    OpenAi(),
    Anthropic(),
    Gemini(),
    Azure(),
    HuggingFace(),
    Tgi(),
    LmStudio(),
    Ollama(),
    TransformersServe(),
    LiteLlm(),
)
