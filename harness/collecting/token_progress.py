"""Progress in tokens. A batch's answers end together, so their count says little until then."""

from collections.abc import Sequence

from harness.collecting.plan import Plan
from harness.core.progress import Progress
from harness.sampling.protocol import Conversation, TokenWatcher


def token_progress(
    progress: Progress, task: str, plan: Plan, conversations: Sequence[Conversation]
) -> TokenWatcher:
    """The total starts at what the length limits allow, and falls as answers end short of them."""
    early_turns = sum(each.turns - len(each.replies) - 1 for each in conversations)
    allowed = early_turns * plan.cot_turn_tokens + len(conversations) * plan.sampling.max_new_tokens
    written = unused = 0

    def watch(more_written: int, more_unused: int) -> None:
        nonlocal written, unused
        written, unused = written + more_written, unused + more_unused
        progress(task, written, allowed * written // (written + unused) if written else allowed)

    watch(0, 0)
    return watch
