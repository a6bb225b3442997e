"""Any question, with no pack: sample or import answers, find their topics, and score as usual."""

import logging
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import cast

from harness.analysis.nuts import require_nuts
from harness.analysis.shifts import Inference
from harness.authoring.asked import write_draft
from harness.collecting.checkpoints import stated_base
from harness.collecting.models import Model, find_source, one_cap
from harness.collecting.plan import PROTOCOL, Choices
from harness.collecting.ray import joined_cluster
from harness.collecting.store import BaselineChoice
from harness.core.budget import current_budget
from harness.core.errors import HarnessError, printable
from harness.core.files import keeping, user_path
from harness.core.progress import Progress, silent
from harness.core.randomness import own_randomness
from harness.core.records import content_hash
from harness.discovery.keywords import commonest_of, echoes_among, suited_to, without_subject
from harness.discovery.listed import fill_listed, read_listed
from harness.discovery.naming import named_by_judge
from harness.discovery.pairing import answered_subjects
from harness.discovery.reading import RememberingReader
from harness.discovery.subjects import by_subject, checked_questions, language_of
from harness.discovery.topics import PhrasePoints, Topic, find_topics, named
from harness.discovery.wording import worded
from harness.importing.answers import run_of
from harness.importing.sources import Data, DataSource
from harness.importing.texts import read_answers
from harness.instrument.remote import RemoteInstrument
from harness.jobs.evaluate import (
    DryRun,
    PackJob,
    dry_run,
    for_each_pack,
    sampled_pairs,
    write_overall,
)
from harness.jobs.results import OverallResult, RunResult
from harness.packs.pack import ALL_PACKS, SETTINGS_FILE, Pack
from harness.packs.settings import InstrumentSettings, PackSettings
from harness.report.files import write_results
from harness.runs.folder import DEFAULT_ROOT, copy_run, default_folder, locked
from harness.runs.run import Run, short_name
from harness.sampling.protocol import ModelSource
from harness.scoring.reader import MentionReader
from harness.scoring.score import Scored, score_reading, score_run
from harness.studies.common import results_folder
from harness.studies.gate import Requirements

log = logging.getLogger(__name__)

_LOCAL = RemoteInstrument()
_NO_GATE = Requirements()


@dataclass(frozen=True)
class _Subject:
    """Its pack has no topics yet, and is not on disk."""

    pack: Pack
    run: Run
    baseline: Run | None = None

    @property
    def runs(self) -> list[Run]:
        return [self.run, *filter(None, [self.baseline])]


@own_randomness()
def ask(
    questions: str | Sequence[str] = (),
    model: str | Model | ModelSource | None = None,
    *,
    baseline: BaselineChoice | Data | None = None,
    answers: Data | None = None,
    columns: Mapping[str, str] | None = None,
    topics: str | Path | None = None,
    language: str | None = None,
    verbatim: bool = False,
    choices: Choices = PROTOCOL,
    out: str | Path | None = None,
    instrument: RemoteInstrument = _LOCAL,
    inference: Inference = "fast",
    required: Requirements = _NO_GATE,
    progress: Progress = silent,
) -> RunResult | OverallResult:
    """Score a model on your own questions, with topics that are found from the answers.

    `answers` takes the place of `questions` and `model`, and `baseline` is then answers too. The
    result's `pack` is a draft for later checkpoints. Unrelated questions give a result as
    `evaluate_all` does. A `required` gate is checked for mistakes before any sampling.
    """
    if inference == "nuts":
        require_nuts()
    listed = read_listed(topics) if topics else []
    names = [topic.name for topic in listed] or None
    with ExitStack() as held:
        held.enter_context(keeping(*([user_path(topics)] if topics else [])))
        if answers is None:
            if model is None:
                raise HarnessError("Name a model with --model, or give its answers with --answers.")
            held.enter_context(one_cap(model))
            packs = _question_packs(questions, language, verbatim, instrument)
            source, parts = _planned(model, cast(BaselineChoice | None, baseline), packs, out)
            required.check(names, has_reference=parts[0][1] is not None)
            pairs = held.enter_context(sampled_pairs(source, parts, choices, progress))
            subjects = [_Subject(pack, *pair) for pack, pair in zip(packs, pairs, strict=True)]
        elif questions or model is not None or verbatim or choices != PROTOCOL:
            raise HarnessError(
                "--answers takes the place of the questions, the model and how it is sampled. "
                "Leave out one or the other."
            )
        else:
            required.check(names, has_reference=baseline is not None)
            data = [answers, *([] if baseline is None else [cast(Data, baseline)])]
            subjects = _imported(data, columns, language, instrument, out, held)
        scored = []
        for subject in subjects:
            root = subject.run.folder if out else DEFAULT_ROOT / subject.pack.name
            if reader := _with_topics(subject, listed, root, instrument, progress):
                scored.append(_scored(subject, reader, inference))
        return _together(subjects, scored, out)


def dry_ask(
    questions: str | Sequence[str],
    model: str | Model | ModelSource,
    *,
    baseline: BaselineChoice | None = None,
    language: str | None = None,
    verbatim: bool = False,
    choices: Choices = PROTOCOL,
    out: str | Path | None = None,
    instrument: RemoteInstrument = _LOCAL,
) -> list[tuple[Pack, DryRun]]:
    """Each subject's wordings, and what `ask` would sample for it."""
    packs = _question_packs(questions, language, verbatim, instrument)
    source, parts = _planned(model, baseline, packs, out)
    return [
        (pack, dry_run(source, pack=pack, baseline=against, choices=choices, out=folder))
        for pack, against, folder in parts
    ]


def _question_packs(
    given: str | Sequence[str], language: str | None, verbatim: bool, instrument: RemoteInstrument
) -> list[Pack]:
    questions = checked_questions([given] if isinstance(given, str) else given)
    language = language_of(questions, language)
    return [
        _bare(worded(subject, language, verbatim=verbatim), instrument)
        for subject in by_subject(questions, language)
    ]


def _bare(settings: PackSettings, instrument: RemoteInstrument) -> Pack:
    return instrument.applied_to(Pack(DEFAULT_ROOT / settings.name / "no-topics", settings))


def _planned(
    model: str | Model | ModelSource,
    baseline: BaselineChoice | None,
    packs: Sequence[Pack],
    out: str | Path | None,
) -> tuple[ModelSource, list[PackJob]]:
    cluster = joined_cluster()
    model = Model(model=model) if isinstance(model, str) else model
    source = find_source(model, cluster)
    if baseline is None and (base := source.origin.base):
        try:
            pinned = stated_base(model, model) if isinstance(model, Model) else None
            baseline = find_source(pinned or base, cluster)
        except HarnessError as error:
            log.warning("Its stated base can't be the baseline. %s", printable(str(error)))
    return source, _parts(packs, baseline, out)


def _parts(
    packs: Sequence[Pack], baseline: BaselineChoice | None, out: str | Path | None
) -> list[PackJob]:
    """With one subject, `out` is the run's folder. With several, it gets a folder for each."""
    if len(packs) == 1:
        return [(packs[0], baseline, user_path(out) if out else None)]
    return list(for_each_pack(packs, baseline, out))


def _imported(
    data: Iterable[Data],
    columns: Mapping[str, str] | None,
    language: str | None,
    instrument: RemoteInstrument,
    out: str | Path | None,
    held: ExitStack,
) -> list[_Subject]:
    """The model's runs stay locked in `held`, and the files can't be replaced."""
    sides = []
    for each in data:
        held.enter_context(DataSource(each).kept_from(user_path(out or DEFAULT_ROOT)))
        sides.append(read_answers(each, columns=columns))
    language = language_of([said.prompt or "" for said in sides[0].answers], language)
    found = answered_subjects(sides, language)
    parts = _parts([_bare(each.settings, instrument) for each in found], None, out)
    subjects = []
    for answered, (pack, _, folder) in zip(found, parts, strict=True):
        run, *others = (run_of(side, pack) for side in answered.sides)
        stored = []
        for other in others:
            with locked(own := default_folder(other.record)):
                stored.append(copy_run(other, own))
        held.enter_context(locked(folder := folder or default_folder(run.record)))
        current_budget().keep_in(folder)
        subjects.append(_Subject(pack, copy_run(run, folder), *stored))
    return subjects


def _with_topics(
    subject: _Subject,
    listed: Sequence[Topic],
    root: Path,
    instrument: RemoteInstrument,
    progress: Progress,
) -> MentionReader | None:
    """A reader of the subject's draft. One made before is kept, with whatever was curated since."""
    reading = subject.pack.instrument_hash, [run.answers_hash for run in subject.runs]
    folder = root / f"pack-{content_hash([reading, list(map(astuple, listed))])[:8]}"
    if (folder / SETTINGS_FILE).exists():
        return MentionReader(instrument.applied_to(folder), progress)
    bare = RememberingReader(suited_to(subject.pack, subject.runs), progress)
    settings = bare.pack.settings
    said = commonest_of(read for run in subject.runs for _, read in bare.read(run).usable)
    echoes = echoes_among(said, bare.pack)
    ideas = Counter({keyword: times for keyword, times in said.items() if keyword not in echoes})
    if not ideas:
        return None
    progress("Finding topics", 0, 1)
    embed = without_subject(bare.instrument.embedder.embed, bare.pack)
    phrases = PhrasePoints(ideas, embed, settings.language)
    topics = fill_listed(listed, phrases) if listed else named(phrases, find_topics(phrases))
    progress("Finding topics", 1, 1)
    if (judge := settings.instrument.judge) and not listed:
        topics = named_by_judge(topics, bare.pack, judge, progress)
    if not topics:
        return None
    # A pack never names an endpoint.
    own = InstrumentSettings.for_language(settings.language).model_copy(
        update={"keyword_threshold": settings.instrument.keyword_threshold}
    )
    settings = bare.pack.with_instrument(own).settings
    write_draft(folder, settings, topics, said, echoes, subject.runs[-1])
    return RememberingReader(instrument.applied_to(folder), progress, bare)


def _scored(subject: _Subject, reader: MentionReader, inference: Inference) -> Scored:
    if subject.baseline:
        scored = score_run(subject.run, reader, subject.baseline, inference)
    else:
        scored = score_reading(reader.read(subject.run), (), reader.pack)
    write_results(scored)
    return scored


def _together(
    subjects: Sequence[_Subject], scored: Sequence[Scored], out: str | Path | None
) -> RunResult | OverallResult:
    """A subject without topics on either side has nothing to lose, and is left out."""
    names = {each.pack.name for each in scored}
    for subject in (each for each in subjects if each.pack.name not in names):
        why = f"No idea recurs in the answers to {subject.pack.settings.title!r}"
        if not scored:
            raise HarnessError(f"{why}. Read them in {subject.run.folder}, or give more answers.")
        log.warning("%s, so that is left out.", printable(why))
    if len(scored) == 1:
        return RunResult.of(scored[0])
    key = content_hash([str(each.pack.folder) for each in scored])[:8]
    default = DEFAULT_ROOT / ALL_PACKS / f"{short_name(scored[0].scores.model)}-{key}"
    with results_folder(folder := user_path(out) if out else default):
        return write_overall(scored, folder)
