"""A checkpoint's dtype and quantisation: how they are recorded, and what they need."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from harness.core.errors import HarnessError

_PACKAGES = {
    "awq": "gptqmodel",
    "gptq": "optimum gptqmodel",
    "bitsandbytes": "bitsandbytes",
    "compressed-tensors": "compressed-tensors",
}


def dtype_name(dtype: object) -> str:
    return str(dtype).removeprefix("torch.")


def precision(dtype: str, config: Any) -> str:
    """Such as "bfloat16" or "bfloat16, gptq 4-bit"."""
    method, settings = quantisation_method(config), quantisation_settings(config)
    if method is None:
        return dtype
    groups = (settings.get("config_groups") or {}).values()
    bits = {
        settings.get("bits") or settings.get("w_bit"),
        *(count for count in (4, 8) if settings.get(f"load_in_{count}bit")),
        *(
            (group.get("weights") or {}).get("num_bits")
            for group in groups
            if isinstance(group, dict)
        ),
    }
    widths = "/".join(sorted(str(count) for count in bits if count))
    return f"{dtype}, {method} {widths}-bit" if widths else f"{dtype}, {method}"


def with_dtype(recorded: str | None, dtype: str | None) -> str | None:
    """The same weights, computed in another dtype or an unknown one."""
    return ", ".join(filter(None, [dtype, (recorded or "").partition(", ")[2]])) or None


def dtype_of(recorded: str | None) -> str | None:
    """The part that torch takes."""
    return recorded and recorded.partition(", ")[0]


def quantisation_settings(config: Any) -> dict[str, Any]:
    parts = (config, config.get_text_config())
    stated = (getattr(part, "quantization_config", None) for part in parts)
    found: Any = next(filter(None, stated), {})
    return dict(found.to_dict() if hasattr(found, "to_dict") else found)


def quantisation_method(config: Any) -> str | None:
    settings = quantisation_settings(config)
    if settings.get("load_in_4bit") or settings.get("load_in_8bit"):
        return "bitsandbytes"
    method = settings.get("quant_method", "an unnamed method")
    return str(getattr(method, "value", method)) if settings else None


@contextmanager
def quantisation_explained(name: str, config: Any) -> Iterator[None]:
    from transformers.quantizers.auto import AUTO_QUANTIZER_MAPPING

    method, elsewhere = quantisation_method(config), "serve the model and pass --endpoint"
    # transformers would read such weights as plain numbers, without their scales.
    if method not in (None, "bitsandbytes", *AUTO_QUANTIZER_MAPPING):
        raise HarnessError(
            f"{name} is quantised with {method}, which transformers can't run. "
            f"Name the unquantised model, or {elsewhere}."
        )
    try:
        yield
    except HarnessError as error:
        if not (method and isinstance(error.__cause__, ImportError)):
            raise
        remedy = (
            f"Run `pip install -U {_PACKAGES[method]}`"
            if method in _PACKAGES
            else f"{str(error.__cause__).rstrip('.')}. Install it"
        )
        raise HarnessError(
            f"{name} is quantised with {method}, whose library is missing or too old. "
            f"{remedy}, or {elsewhere}."
        ) from error
