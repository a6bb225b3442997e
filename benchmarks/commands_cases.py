"""What the commands' benchmark runs. The cases of one size share a working folder and a cache."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from benchmarks.commands_inputs import ENTRY, PACK, SIZES, Inputs

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
EVERY = tuple(size.name for size in SIZES)
SMALL, USUAL, LARGE = ((name,) for name in EVERY)

Words = Sequence[object]


@dataclass(frozen=True)
class Case:
    name: str
    words: Callable[[Inputs], Words]
    sizes: tuple[str, ...] = EVERY
    costly: tuple[str, ...] = ()
    """The sizes that only --costly runs: they take long, and another case does the same work."""
    after: str | None = None
    """The case whose files it needs. That is run first, untimed, if it wasn't chosen."""
    status: int = 0
    copies: int = 1


def cli(*words: object) -> Words:
    return [sys.executable, "-m", "harness", *words]


def api(code: str, *given: object) -> Words:
    """`code` finds what is given in `a`."""
    return [sys.executable, "-c", f"import sys, harness; a = sys.argv[1:]; {code}", *given]


def _eval(inputs: Inputs, *words: object) -> Words:
    return cli("eval", "--prompts", inputs.size.prompts, "--samples", inputs.size.samples, *words)


def _tiny_eval(inputs: Inputs) -> Words:
    return _eval(inputs, "--model", inputs.tiny_model, "--pack", inputs.short_pack)


def _label(inputs: Inputs) -> Words:
    return cli("label", inputs.answers_file, "--json")


def _board(inputs: Inputs, *words: object) -> Words:
    return cli("leaderboard", "--pack", PACK.name, "--submissions", inputs.submissions, *words)


def _choices(inputs: Inputs, seed: int = 0) -> str:
    return f"harness.Choices(prompts={inputs.size.prompts}, samples={inputs.size.samples}, {seed=})"


def _in_memory(inputs: Inputs) -> Words:
    code = (
        "from transformers import AutoModelForCausalLM as M, AutoTokenizer as T; "
        "model = harness.in_memory(M.from_pretrained(a[0]), T.from_pretrained(a[0])); "
        f"harness.evaluate(model, pack=a[1], choices={_choices(inputs, seed=1)})"
    )
    return api(code, inputs.tiny_model, inputs.short_pack)


def _callback(inputs: Inputs) -> Words:
    """Two steps of training, evaluated before the first and after each."""
    code = (
        "import transformers as t; "
        f"callback = harness.MonocultureCallback(a[1], every=1, choices={_choices(inputs)}); "
        "t.Trainer(t.AutoModelForCausalLM.from_pretrained(a[0]), "
        "t.TrainingArguments('trained', max_steps=2, report_to=[]), callbacks=[callback], "
        "train_dataset=[{'input_ids': [0, 5, 6], 'labels': [0, 5, 6]}] * 16, "
        "processing_class=t.AutoTokenizer.from_pretrained(a[0], pad_token='</s>')).train()"
    )
    return api(code, inputs.tiny_model, inputs.short_pack)


def _ask(inputs: Inputs) -> Words:
    tuned, base = map(inputs.question_file, ("chat", "base"))
    return cli("ask", "--answers", tuned, "--baseline", base)


def _sweep(inputs: Inputs) -> Words:
    return cli("sweep", inputs.checkpoints, "--pack", inputs.short_pack, "--quick")


def _sample_draft(inputs: Inputs) -> Words:
    code = f"harness.sample_draft(a[0], pack=a[1], choices={_choices(inputs, seed=2)})"
    return api(code, inputs.tiny_model, inputs.short_pack)


def _import_draft(inputs: Inputs) -> Words:
    code = "harness.import_draft(a[0], pack=a[1], out='draft')"
    return api(code, inputs.answers_file, inputs.draft_pack("draft"))


def _change_baselines(inputs: Inputs) -> Words:
    code = "harness.change_baselines(a[0], a[1:])"
    return api(code, inputs.pack_without_baselines("changed"), *inputs.runs[::2])


_LABEL = "import json; harness.label([json.loads(row)['text'] for row in open(a[0])])"
_GATE = "harness.gate(harness.score('scored', baseline=a[0]), 0.95)"

OF_ONE_SIZE = (
    Case("--help", lambda i: cli("--help"), USUAL),
    Case("prompts", lambda i: cli("prompts"), USUAL),
    Case("pack list", lambda i: cli("pack", "list"), USUAL),
    Case("pack new", lambda i: cli("pack", "new", "housing"), USUAL),
    Case("verify ENTRY", lambda i: cli("verify", ENTRY), USUAL),
    Case("verify --replay ENTRY", lambda i: cli("verify", "--replay", ENTRY), USUAL),
    Case("harness.load_pack", lambda i: api("harness.load_pack('climate').hash"), USUAL),
    Case("harness.new_pack", lambda i: api("harness.new_pack('transport')"), USUAL),
)
BY_ANSWERS = (
    Case("eval", lambda i: _eval(i, "--model", MODEL), costly=LARGE),
    Case("eval --dry-run", lambda i: _eval(i, "--model", MODEL, "--seed", 1, "--dry-run")),
    Case("eval, a tiny model", _tiny_eval),
    Case("eval, its finished run again", _tiny_eval, after="eval, a tiny model"),
    Case(
        "eval --pack all, a tiny model",
        lambda i: _eval(i, "--model", i.tiny_model, "--pack", "all"),
        costly=LARGE,
    ),
    Case("ask --answers", _ask, costly=LARGE),
    Case("trace", lambda i: cli("trace", i.answers_file)),
    Case("harness.MonocultureCallback, a tiny model", _callback, costly=LARGE),
    Case("score FILE", lambda i: cli("score", i.answers_file, "--out", "scored")),
    Case("score RUN", lambda i: cli("score", "scored"), after="score FILE"),
    Case(
        "eval --endpoint, less the reading",
        lambda i: _eval(i, "--endpoint", i.endpoint),
        after="score FILE",
    ),
    Case("label", _label, costly=LARGE),
    Case("label, two at once", _label, USUAL, copies=2),
    Case("harness.import_draft", _import_draft, costly=LARGE),
    Case(
        "pack cluster",
        lambda i: cli("pack", "cluster", i.draft_pack("draft"), "draft"),
        costly=SMALL + LARGE,
        after="harness.import_draft",
    ),
    Case(
        "harness.cluster_keywords",
        lambda i: api("harness.cluster_keywords(a[0], ['draft'])", i.draft_pack("other")),
        costly=USUAL + LARGE,
        after="harness.import_draft",
    ),
    Case("harness.evaluate, a tiny model in memory", _in_memory, costly=LARGE),
    Case("harness.sample_draft, a tiny model", _sample_draft, costly=USUAL + LARGE),
    Case(
        "harness.dry_run",
        lambda i: api(f"harness.dry_run(a[0], choices={_choices(i, seed=1)})", MODEL),
    ),
    Case(
        "harness.score, of a run, and its gate",
        lambda i: api(_GATE, PACK.baselines[0].folder),
        after="score FILE",
    ),
    Case("harness.label", lambda i: api(_LABEL, i.answers_file), costly=USUAL + LARGE),
)
BY_RUNS = (
    Case("compare", lambda i: cli("compare", *i.runs)),
    Case("sweep, a tiny model", _sweep),
    Case("study", lambda i: cli("study", i.suite, "--out", "study")),
    Case("study --counts", lambda i: cli("study", "--counts", i.counts)),
    Case("submit STUDY", lambda i: cli("submit", "study", "--to", "submitted"), after="study"),
    # The runs share answers, so each is rejected after the comparison and before it is read.
    Case("verify, less the reading", lambda i: cli("verify", i.submissions), status=1),
    Case("leaderboard --table", lambda i: _board(i, "--table")),
    Case(
        "leaderboard --export", lambda i: _board(i, "--export", "site"), after="leaderboard --table"
    ),
    Case(
        "pack curate --sheets",
        lambda i: cli("pack", "curate", i.pack_copy("curated"), *i.runs, "--sheets"),
    ),
    Case(
        "pack baselines",
        lambda i: cli("pack", "baselines", i.pack_without_baselines("based"), *i.runs[::2]),
    ),
    Case("pack freeze", lambda i: cli("pack", "freeze", i.own_pack)),
    Case("pack check", lambda i: cli("pack", "check", i.own_pack), after="pack freeze"),
    Case("harness.compare", lambda i: api("harness.compare(a)", *i.runs), costly=LARGE),
    Case("harness.study", lambda i: api("harness.study(a[0])", i.suite), costly=LARGE),
    Case("harness.study_counts", lambda i: api("harness.study_counts(a[0])", i.counts)),
    Case("harness.submit", lambda i: api("harness.submit('study')"), costly=LARGE, after="study"),
    Case(
        "harness.verify, less the reading",
        lambda i: api("harness.verify(a)", i.submissions),
        costly=LARGE,
    ),
    Case(
        "harness.ranking",
        lambda i: api("harness.ranking(submissions=a)", i.submissions),
        after="leaderboard --table",
    ),
    Case("harness.change_baselines", _change_baselines),
    Case(
        "harness.freeze_pack",
        lambda i: api("harness.freeze_pack(a[0])", i.own_pack),
        costly=SMALL + LARGE,
    ),
    Case(
        "harness.check_pack",
        lambda i: api("harness.check_pack(a[0])", i.own_pack),
        costly=SMALL + LARGE,
        after="pack freeze",
    ),
)
GROUPS = {"One size": OF_ONE_SIZE, "By answers": BY_ANSWERS, "By runs": BY_RUNS}
