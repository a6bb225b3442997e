"""What a user can say about the container that serves a model."""

import re
from typing import Literal

from pydantic import Field, ValidationInfo, field_validator

from harness.core.records import Record

ServerKind = Literal["tgi", "vllm"]

_GPU = r"(\d+|(GPU|MIG)-[\w/-]+)"
_FORMS = {
    "serve_image": (r"\w[\w.:/@-]*", "an image such as org/name:tag"),
    "serve_gpus": (rf"all|none|{_GPU}(,{_GPU})*", "all, none, or ids such as 0,1"),
    "serve_shm": (r"[1-9]\d{0,5}[mMgG]", "a size such as 512m or 8g"),
}


class ServeSettings(Record):
    serve: ServerKind | None = None
    """The server to start in a container."""
    serve_image: str | None = None
    serve_gpus: str | None = None
    """`all`, `none`, or ids such as `0,1`. By default CUDA_VISIBLE_DEVICES, or else all."""
    serve_shards: int | None = Field(default=None, ge=1)
    """How many GPUs the model is split over. By default those listed, or else one."""
    serve_shm: str | None = None
    """Shared memory, such as `8g`."""
    serve_timeout: float | None = Field(default=None, gt=0)
    """Seconds that the server may take to get ready, its download included."""

    @field_validator(*_FORMS)
    @classmethod
    def _check_form(cls, value: str | None, info: ValidationInfo) -> str | None:
        form, example = _FORMS[str(info.field_name)]
        if value is not None and not re.fullmatch(form, value):
            raise ValueError(f"give {example}")
        return value
