"""Replies for a fake server that plays the judge and the embedder."""

import json

from tests.endpoints.fake import KEYWORDS, completion
from tests.tiny import SOLUTIONS


def asked(body):
    if len(body["messages"]) == 1:  # The greeting that tries the key.
        return []
    return json.loads(body["messages"][1]["content"])["answers"]


def entries(body):
    """In reverse order, as nothing promises any."""
    return [
        {"id": each["id"], "keywords": [word for word in KEYWORDS if word in each["text"]]}
        for each in reversed(asked(body))
    ]


def honest(body):
    if "input" not in body:
        return completion(json.dumps({"answers": entries(body)}))
    assert all(text.strip() for text in body["input"])
    rows = []
    for index, text in enumerate(body["input"]):
        axes = [3.0 * any(word in text for word in words) for words in SOLUTIONS.values()]
        rows.append({"index": index, "embedding": [*axes, 0 if any(axes) else 1]})
    return {"data": rows[::-1]}
