"""Run by the compose file before TGI starts, as there TGI fetches the model for itself."""

import sys

from harness.core.errors import HarnessError, printable
from harness.sampling.container.tgi_files import rewritten_files
from harness.sampling.local.checkpoint import find_checkpoint


def refusal(model: str, revision: str) -> str | None:
    try:
        misread = rewritten_files(find_checkpoint(model, revision))
    except HarnessError as error:
        return printable(str(error))
    if not misread:
        return None
    return (
        f"TGI would misread {' and '.join(misread)} of {model}, as a newer transformers saved it. "
        f"Run `harness eval --model {model} --serve tgi`, which gives TGI a form that it reads."
    )


if __name__ == "__main__":
    sys.exit(refusal(*sys.argv[1:]))
