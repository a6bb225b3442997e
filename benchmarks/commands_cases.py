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
    """The sizes that only --costly runs, as another case does the same work."""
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


def _own_pack(inputs: Inputs) -> object:
    return inputs.pack_without_baselines("own")


def _choices(inputs: Inputs, seed: int = 0) -> str:
    return f"harness.Choices(prompts={inputs.size.prompts}, samples={inputs.size.samples}, {seed=})"


def _in_memory(inputs: Inputs) -> Words:
    code = (
        "from transformers import AutoModelForCausalLM as M, AutoTokenizer as T; "
        "model = harness.in_memory(M.from_pretrained(a[0]), T.from_pretrained(a[0])); "
        f"harness.evaluate(model, pack=a[1], choices={_choices(inputs, seed=1)})"
    )
    return api(code, inputs.tiny_model, inputs.short_pack)


def _api_case(
    name: str, words: Callable[[Inputs], Words], after: str | None = None, costly: str = "large"
) -> Case:
    return Case(f"harness.{name}", words, costly=tuple(costly.split()), after=after)


CASES = (
    # These grow with the number of runs.
    Case("compare", lambda i: cli("compare", *i.runs)),
    Case("study", lambda i: cli("study", i.suite, "--out", "study")),
    Case("study --counts", lambda i: cli("study", "--counts", i.counts)),
    Case("submit STUDY", lambda i: cli("submit", "study", "--to", "submitted"), after="study"),
    # The runs share answers, so each is rejected after the comparison and before it is read.
    Case("verify, the copy check", lambda i: cli("verify", i.submissions), status=1),
    Case("leaderboard --table", lambda i: _board(i, "--table")),
    Case(
        "leaderboard --export", lambda i: _board(i, "--export", "site"), after="leaderboard --table"
    ),
    Case(
        "pack curate --sheets",
        lambda i: cli("pack", "curate", i.pack_copy("curated"), *i.runs, "--sheets"),
    ),
    Case("pack baselines", lambda i: cli("pack", "baselines", _own_pack(i), *i.runs[::2])),
    _api_case("compare", lambda i: api("harness.compare(a, out='compared')", *i.runs)),
    _api_case("study", lambda i: api("harness.study(a[0])", i.suite)),
    _api_case("study_counts", lambda i: api("harness.study_counts(a[0], out='fit')", i.counts)),
    _api_case("submit", lambda i: api("harness.submit('study', to='sent')"), "study"),
    _api_case("verify", lambda i: api("harness.verify(a)", i.submissions)),
    _api_case(
        "ranking",
        lambda i: api("harness.ranking(submissions=a)", i.submissions),
        "leaderboard --table",
        "",
    ),
    _api_case(
        "change_baselines",
        lambda i: api(
            "harness.change_baselines(a[0], a[1:])", i.pack_without_baselines("more"), *i.runs[::2]
        ),
        None,
        "",
    ),
    Case("pack freeze", lambda i: cli("pack", "freeze", _own_pack(i)), after="pack baselines"),
    Case("pack check", lambda i: cli("pack", "check", _own_pack(i)), after="pack freeze"),
    _api_case(
        "freeze_pack",
        lambda i: api("harness.freeze_pack(a[0])", _own_pack(i)),
        "pack baselines",
        "small large",
    ),
    _api_case(
        "check_pack",
        lambda i: api("harness.check_pack(a[0])", _own_pack(i)),
        "pack freeze",
        "small large",
    ),
    # These have one size.
    Case("--help", lambda i: cli("--help"), USUAL),
    Case("prompts", lambda i: cli("prompts"), USUAL),
    Case("pack list", lambda i: cli("pack", "list"), USUAL),
    Case("pack new", lambda i: cli("pack", "new", "housing"), USUAL),
    Case("verify ENTRY", lambda i: cli("verify", ENTRY), USUAL),
    Case("harness.load_pack", lambda i: api("harness.load_pack('climate').hash"), USUAL),
    Case("harness.new_pack", lambda i: api("harness.new_pack('transport')"), USUAL),
    # These grow with the number of answers.
    Case("eval", lambda i: _eval(i, "--model", MODEL), costly=LARGE),
    Case("eval --dry-run", lambda i: _eval(i, "--model", MODEL, "--seed", 1, "--dry-run")),
    Case("eval, a tiny model", _tiny_eval),
    Case("eval, its finished run again", _tiny_eval, after="eval, a tiny model"),
    Case("score FILE", lambda i: cli("score", i.answers_file, "--out", "scored")),
    Case("score RUN", lambda i: cli("score", "scored"), after="score FILE"),
    Case(
        "eval --endpoint, without reading",
        lambda i: _eval(i, "--endpoint", i.endpoint),
        after="score FILE",
    ),
    Case("label", _label, costly=LARGE),
    Case("label, two at once", _label, USUAL, copies=2),
    Case(
        "harness.import_draft",
        lambda i: api(
            "harness.import_draft(a[0], pack=a[1], out='draft')",
            i.answers_file,
            i.draft_pack("draft"),
        ),
        costly=LARGE,
    ),
    Case(
        "pack cluster",
        lambda i: cli("pack", "cluster", i.draft_pack("draft"), "draft"),
        costly=SMALL + LARGE,
        after="harness.import_draft",
    ),
    _api_case(
        "cluster_keywords",
        lambda i: api("harness.cluster_keywords(a[0], ['draft'])", i.draft_pack("other")),
        "harness.import_draft",
        "usual large",
    ),
    _api_case("evaluate, a tiny model in_memory", _in_memory),
    _api_case(
        "sample_draft, a tiny model",
        lambda i: api(
            f"harness.sample_draft(a[0], pack=a[1], choices={_choices(i, seed=2)})",
            i.tiny_model,
            i.short_pack,
        ),
        None,
        "usual large",
    ),
    _api_case(
        "dry_run", lambda i: api(f"harness.dry_run(a[0], choices={_choices(i, seed=1)})", MODEL)
    ),
    _api_case(
        "score and gate",
        lambda i: api(
            "harness.gate(harness.score('scored', baseline=a[0]), 0.95)", PACK.baselines[0].folder
        ),
        "score FILE",
        "",
    ),
    _api_case(
        "label",
        lambda i: api(
            "import json; harness.label([json.loads(row)['text'] for row in open(a[0])])",
            i.answers_file,
        ),
        None,
        "usual large",
    ),
)
