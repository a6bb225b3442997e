"""How much a run repeats itself, in wording and in topics. All of it is linear in the answers."""

import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from itertools import count

import numpy as np
from numpy.typing import NDArray

from harness.analysis.arrays import Bools, Ints
from harness.runs.records import Answer

_WORD = re.compile(r"[^\W_]+")
# ASCII text is cut into the same words several times faster by a table than by the pattern.
_SPACED = bytes(code if chr(code).isalnum() else ord(" ") for code in range(256))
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
    if not texts:
        return 0
    hashes, starts = _hashed_pairs(texts)
    least = np.array([np.minimum.reduceat(hashes * each, starts[:-1]) for each in _HASHERS])
    # The bucket of each text in each band. Most texts share none, and need no closer look.
    keys = (least * _HASHERS[:, None]).reshape(_BANDS, _ROWS, -1).sum(axis=1).T
    _, places, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    places = places.reshape(keys.shape)
    shared = sizes[places] > 1
    buckets: dict[int, list[frozenset[int]]] = defaultdict(list)
    seen: set[frozenset[int]] = set()
    found = 0
    for row in np.flatnonzero(shared.any(axis=1)).tolist():
        pairs = frozenset(hashes[starts[row] : starts[row + 1]].tolist())
        if pairs in seen:
            found += 1
            continue
        seen.add(pairs)
        own = [buckets[place] for place in places[row, shared[row]].tolist()]
        found += any(_are_near(pairs, other) for other in {one for each in own for one in each})
        for bucket in own:
            if len(bucket) < _BUCKET_SIZE:
                bucket.append(pairs)
    return found


def common_shares(signatures: Sequence[Hashable]) -> list[float]:
    """The share of each signature that at least 1% of the answers have, largest first."""
    least = max(_COMMON_COUNT, _COMMON_SHARE * len(signatures))
    counts = Counter(signatures).most_common()
    return [count / len(signatures) for _, count in counts if count >= least]


def frames(answers: Sequence[Answer], keywords: Sequence[Sequence[str]]) -> list[bytes]:
    """The wording of each answer with keywords, less what a template would fill in.

    That is its keywords, the run's rare words, and the words that go with its prompt.
    """
    worded = [(answer, said) for answer, said in zip(answers, keywords, strict=True) if said]
    if not worded:
        return []
    texts = [answer.text for answer, _ in worded] + [" ".join(said) for _, said in worded]
    words, rows, vocabulary = _numbered(texts)
    size, total = len(vocabulary), len(worded)
    uses = rows % total * size + words
    kept = (rows < total) & ~np.isin(uses, uses[rows >= total], kind="sort")
    words, rows = words[kept], rows[kept]
    prompt = np.unique([answer.prompt_id for answer, _ in worded], return_inverse=True)[1]

    # A word counts once for each answer that has it.
    uses, use = np.unique(uses[kept], return_inverse=True)
    its_prompt, its_word = prompt[uses // size], uses % size
    share = np.bincount(its_word)[its_word] / total
    _, pair, times = np.unique(
        its_prompt * size + its_word, return_inverse=True, return_counts=True
    )
    echoed = (times[pair] > 0.9 * np.bincount(prompt)[its_prompt]) & (share < 0.9)
    framing = ((share >= _FRAME_WORD_SHARE) & ~echoed)[use]
    starts = np.searchsorted(rows[framing], np.arange(1, total))
    return [frame.tobytes() for frame in np.split(words[framing], starts)]


def usual_topics(mentioned: Bools) -> tuple[int, float]:
    """How many topics most answers name, and the answers' mean Jaccard similarity to that set."""
    named = mentioned[mentioned.any(axis=1)]
    if not len(named):
        return 0, 0.0
    usual = named.mean(axis=0) > 0.5
    similarity = (named & usual).sum(axis=1) / (named | usual).sum(axis=1)
    return int(usual.sum()), float(similarity.mean())


def _numbered(texts: Sequence[str]) -> tuple[Ints, Ints, list[bytes]]:
    """The number of each word of the texts, the text that it is in, and the words so numbered.

    Each text starts and ends with the empty word.
    """
    words: list[bytes] = []
    ends = []
    for text in map(str.lower, texts):
        words.append(b"")
        if text.isascii():
            words += text.encode().translate(_SPACED).split()
        else:
            words += map(str.encode, _WORD.findall(text))
        words.append(b"")
        ends.append(len(words))
    numbers: dict[bytes, int] = defaultdict(count().__next__)
    found = np.fromiter(map(numbers.__getitem__, words), np.int64, len(words))
    return found, np.repeat(np.arange(len(texts)), np.diff([0, *ends])), list(numbers)


def _hashed_pairs(texts: Sequence[str]) -> tuple[NDArray[np.uint64], Ints]:
    """The checksum of each pair of neighbouring words, and where each text's pairs start."""
    words, rows, vocabulary = _numbered(texts)
    within = rows[:-1] == rows[1:]
    pairs, pair = np.unique((words[:-1] * len(vocabulary) + words[1:])[within], return_inverse=True)
    firsts, seconds = np.divmod(pairs, len(vocabulary))
    begun = np.array([zlib.crc32(word + b" ") for word in vocabulary])[firsts]
    sums = map(zlib.crc32, map(vocabulary.__getitem__, seconds.tolist()), begun.tolist())
    starts = np.searchsorted(rows[1:][within], np.arange(len(texts) + 1))
    return np.fromiter(sums, np.uint64, len(pairs))[pair], starts


def _are_near(first: frozenset[int], second: frozenset[int]) -> bool:
    both = len(first & second)
    return both >= _NEAR * (len(first) + len(second) - both)
