"""Having the real lm-evaluation-harness and Inspect answer a pack's prompts.

    python tests/importing/eval_tools.py MODEL prompts.jsonl FOLDER

It runs in an environment with `lm-eval` and `inspect-ai`, and imports nothing of ours. Beside each
log it writes the answers as the tool's own Python interface gives them, in plain JSON Lines.
The folder `logs` has what it wrote for SmolLM2-135M-Instruct and the first four climate prompts,
with lm-eval 0.4.13 and Inspect 0.3.299.
"""

import json
import sys
from pathlib import Path

SAMPLES = 3
TOKENS = 40


def save_plain(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


def run_lm_eval(model, prompts, folder):
    from lm_eval import simple_evaluate
    from lm_eval.loggers import EvaluationTracker

    task = {
        "task": "monoculture",
        "dataset_path": "json",
        "dataset_kwargs": {"data_files": {"test": prompts}},
        "test_split": "test",
        "output_type": "generate_until",
        "doc_to_text": "prompt",
        "doc_to_target": "prompt_id",
        "repeats": SAMPLES,
        "generation_kwargs": {
            "do_sample": True,
            "temperature": 1.0,
            "top_p": 0.9,
            "max_gen_toks": TOKENS,
            "until": [],
        },
        "metric_list": [{"metric": "exact_match"}],
        # Each filter logs every answer again.
        "filter_list": [
            {"name": "first", "filter": [{"function": "take_first"}]},
            {"name": "lower", "filter": [{"function": "lowercase"}, {"function": "take_first"}]},
        ],
    }
    tracker = EvaluationTracker(output_path=str(folder / "lm_eval"))
    results = simple_evaluate(
        "hf",
        {"pretrained": model, "dtype": "float32"},
        tasks=[task],
        device="cpu",
        batch_size=12,
        apply_chat_template=True,
        evaluation_tracker=tracker,
        bootstrap_iters=0,
    )
    samples = results.pop("samples")["monoculture"]
    answers = {sample["doc"]["prompt_id"]: sample["resps"][0] for sample in samples}
    plain = [{"prompt_id": id_, "text": text} for id_, texts in answers.items() for text in texts]
    save_plain(folder / "lm_eval_plain.jsonl", plain)
    # The description of the machine is no part of a fixture.
    del results["pretty_env_info"]
    tracker.save_results_aggregated(results, {"monoculture": samples})
    tracker.save_results_samples("monoculture", samples)


def run_inspect(model, prompts, folder):
    from inspect_ai import Task, eval
    from inspect_ai.dataset import FieldSpec, json_dataset
    from inspect_ai.log import read_eval_log

    dataset = json_dataset(prompts, FieldSpec(input="prompt"))
    (log,) = eval(
        Task(dataset, name="monoculture", epochs=SAMPLES),
        model=f"hf/{model}",
        model_args={"device": "cpu", "dtype": "float32"},
        max_tokens=TOKENS,
        temperature=1.0,
        top_p=0.9,
        log_dir=str(folder / "inspect"),
        display="none",
    )
    save_inspect_copies(read_eval_log(log.location), folder)


def save_inspect_copies(log, folder):
    from inspect_ai.log import write_eval_log

    write_eval_log(log, folder / "inspect.json")
    plain = [
        {"prompt": each.input, "text": each.output.completion, "finish": each.output.stop_reason}
        for each in sorted(log.samples, key=lambda sample: sample.epoch)
    ]
    save_plain(folder / "inspect_plain.jsonl", plain)


if __name__ == "__main__":
    for run in (run_lm_eval, run_inspect):
        run(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
