"""Drawing what is to be labelled for the validation set. No label of the instrument's is shown."""

import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from harness.authoring.pool import drawn_evenly, held_out, pack_runs
from harness.authoring.sheets import editing
from harness.authoring.tables import SheetRow
from harness.core.errors import HarnessError, printable
from harness.core.progress import Progress, silent
from harness.packs.pack import Pack, load_pack
from harness.runs.run import publishable
from harness.scoring.reader import MentionReader

AUDITED_A_TOPIC = 10
ANSWERS = 200


def draw_audit(
    pack: str | Path | Pack,
    runs: Sequence[str | Path] = (),
    *,
    each: int = AUDITED_A_TOPIC,
    seed: int = 0,
    progress: Progress = silent,
) -> int:
    """Top the audit up to `each` keywords a topic, none a reference. Gives how many were added."""
    pack = load_pack(pack)
    pack.require_editable()
    if not pack.references:
        raise HarnessError(
            f"The {pack.name} pack has no topics yet. Run `harness pack cluster {pack.folder}`."
        )
    reader = MentionReader(pack, progress)
    topics = {
        mention.keyword: mention.topic
        for run in pack_runs(pack, runs)
        for answer in reader.read(run).mentions.answers
        for mention in answer.mentions
        if mention.topic
    }
    for reference in pack.references:
        topics.pop(reference.keyword, None)
    with editing(pack, "Draw keywords to audit") as sheets:
        have = Counter(topics.pop(row["keyword"], None) for row in sheets.audit)
        by_topic = defaultdict(list)
        for keyword, topic in sorted(topics.items()):
            by_topic[topic].append(keyword)
        drawn = [
            keyword
            for topic, keywords in by_topic.items()
            for keyword in drawn_evenly([keywords], max(each - have[topic], 0), seed)
        ]
        # In order of topic, neighbours would give each other away.
        random.Random(seed).shuffle(drawn)
        sheets.audit += [{"keyword": keyword, "topic": "", "labeller": ""} for keyword in drawn]
    return len(drawn)


def draw_answers(
    pack: str | Path | Pack, runs: Sequence[str | Path] = (), *, count: int = ANSWERS, seed: int = 0
) -> int:
    """Top the answers to label up to `count`, evenly across models. Gives how many were added."""
    pack = load_pack(pack)
    rows: dict[str, SheetRow] = {}
    groups = []
    with editing(pack, "Draw answers to label") as sheets:
        have = {row["text"].strip() for row in sheets.answers}
        for run in map(publishable, pack_runs(pack, runs)):
            own = {
                text: {
                    "text": text,
                    "keywords": "",
                    "labeller": "",
                    "kind": run.record.style or "unknown",
                    "finish": answer.finish or "",
                    "model": run.record.model,
                    "prompt_id": answer.prompt_id,
                    "sample": str(answer.sample),
                }
                for answer in run.answers
                for text in [printable(answer.text.replace("\t", " ").replace("\r", "")).strip()]
                if text and text not in have and held_out(answer.text)
            }
            rows |= own
            groups.append(own)
        drawn = drawn_evenly(groups, max(count - len(sheets.answers), 0), seed)
        sheets.answers += [rows[text] for text in drawn]
    return len(drawn)
