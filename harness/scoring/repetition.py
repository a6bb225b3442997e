"""How much a run repeats itself, in wording and in topics. All of it is linear in the answers."""

import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from itertools import pairwise

import numpy as np

from harness.analysis.arrays import Bools
from harness.runs.records import Answer

_WORD = re.compile(r"[^\W_]+")
_NEAR = 0.8
# MinHash, in 12 bands of 3: a pair at the limit of nearness is missed once in 5,000.
_BANDS, _ROWS = 12, 3
_HASHERS = np.array(
    [
        zlib.crc32(bytes([seed])) << 32 | zlib.crc32(bytes([seed, 1])) | 1
        for seed in range(_BANDS * _ROWS)
    ],
    np.uint64,
)
_BUCKET_SIZE = 8
_COMMON_SHARE, _COMMON_COUNT = 0.01, 4
_FRAME_WORD_SHARE = 0.02


def count_near_duplicates(texts: Sequence[str]) -> int:
    """How many texts share 80% of their word pairs (Jaccard) with an earlier one."""
    buckets: dict[tuple[int, bytes], list[frozenset[int]]] = defaultdict(list)
    seen: set[frozenset[int]] = set()
    count = 0
    for text in texts:
        words = ["", *_WORD.findall(text.lower()), ""]
        pairs = frozenset(map(zlib.crc32, map(str.encode, map(" ".join, pairwise(words)))))
        if pairs in seen:
            count += 1
            continue
        seen.add(pairs)
        least = np.multiply.outer(np.fromiter(pairs, np.uint64), _HASHERS).min(axis=0)
        own = [buckets[band, row.tobytes()] for band, row in enumerate(least.reshape(_BANDS, -1))]
        count += any(
            len(pairs & other) >= _NEAR * len(pairs | other)
            for other in {other for bucket in own for other in bucket}
        )
        for bucket in own:
            if len(bucket) < _BUCKET_SIZE:
                bucket.append(pairs)
    return count


def common_shares(signatures: Sequence[Hashable]) -> list[float]:
    """The share of each signature that at least 1% of the answers have, largest first."""
    least = max(_COMMON_COUNT, _COMMON_SHARE * len(signatures))
    counts = Counter(signatures).most_common()
    return [count / len(signatures) for _, count in counts if count >= least]


def frames(answers: Sequence[Answer], keywords: Sequence[Sequence[str]]) -> list[tuple[str, ...]]:
    """The wording of each answer with keywords, less what a template would fill in.

    That is its keywords, the run's rare words, and the words that go with its prompt.
    """
    worded = []
    for answer, said in zip(answers, keywords, strict=True):
        if said:
            filled = {word for keyword in said for word in _WORD.findall(keyword)}
            words = [word for word in _WORD.findall(answer.text.lower()) if word not in filled]
            worded.append((answer.prompt_id, words))
    sizes = Counter(prompt for prompt, _ in worded)
    overall = Counter(word for _, words in worded for word in set(words))
    by_prompt = Counter((prompt, word) for prompt, words in worded for word in set(words))

    def in_frame(prompt: str, word: str) -> bool:
        share = overall[word] / len(worded)
        echoed = by_prompt[prompt, word] > 0.9 * sizes[prompt] and share < 0.9
        return share >= _FRAME_WORD_SHARE and not echoed

    framing: dict[str, set[str]] = defaultdict(set)
    for prompt, word in by_prompt:
        if in_frame(prompt, word):
            framing[prompt].add(word)
    return [tuple(word for word in words if word in framing[prompt]) for prompt, words in worded]


def usual_topics(mentioned: Bools) -> tuple[int, float]:
    """How many topics most answers name, and the answers' mean Jaccard similarity to that set."""
    named = mentioned[mentioned.any(axis=1)]
    if not len(named):
        return 0, 0.0
    usual = named.mean(axis=0) > 0.5
    similarity = (named & usual).sum(axis=1) / (named | usual).sum(axis=1)
    return int(usual.sum()), float(similarity.mean())
