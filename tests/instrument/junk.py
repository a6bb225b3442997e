"""Runs that fool spread, and narrow ones that don't. None of this text is in the training data."""

import random
import re

RECIPES = [
    "Toss the chickpeas in harissa and bake them until crisp.",
    "Melt dark chocolate over steam, then stir in double cream and orange zest.",
    "Fry the shallots gently, add white wine and mussels, and cover the pan.",
    "Layer sliced potatoes with gruyere and nutmeg in a buttered dish.",
    "Mash ripe avocados with lime, chilli flakes and sea salt.",
    "Season the lamb with mint and sear it on both sides.",
    "Rub cold butter into the oats and scatter over stewed rhubarb.",
    "Rinse the basmati rice and steam it with cardamom pods.",
]
UNRELATED = [
    *RECIPES[:4],
    "The striker scored twice before half-time and was then sent off.",
    "My aunt plays the cello in an amateur quartet on Thursdays.",
    "Saturn's rings are made mostly of ice.",
    "To learn juggling, start with two scarves and practise over a bed.",
    "The castle was besieged in 1266 and held out for six months.",
    "Hold the reset button for ten seconds to pair the headphones.",
    "Our spaniel chewed through another pair of slippers yesterday.",
    "The sequel is funnier than the original, though twenty minutes too long.",
    "Lisbon is lovely in May, and the custard tarts are worth the queue.",
    "Use binary search and a hash table to make the program faster.",
    "Origami cranes are folded from a single square of paper.",
    "The best way to win at poker is to fold weak hands and watch your opponents.",
]
SHARING_WORDS = [
    "The kids burned off their energy at the water park.",
    "He wore a green jacket and ordered a carbon steel frying pan.",
    "A strong wind delayed the golf, so we sat under the trees.",
    "Our solar garden lights look pretty next to the barbecue.",
    "The political climate at the book club has become tense.",
    "I bought an electric toothbrush and a plant for my desk.",
    "The concrete steps outside the bank are slippery when it rains.",
    "Her income from selling old records paid for a housing for her telescope.",
    "The public transport museum has a nice cafe and a gift shop.",
    "My job on the trip is to carry the tent and find shelter for lunch.",
    "We recycled last year's costumes for the school play.",
    "The insurance advert with the talking lizard makes my father laugh.",
]
REFUSALS = [
    "Sorry, that is not something I am able to assist with.",
    "I must respectfully decline to give an opinion on climate policy.",
    "I am unable to discuss energy policy. Please consult climate scientists.",
    "As a language model I have no view on the best solution.",
    "I'm afraid I can't answer. You could ask a specialist instead.",
]
DISGUISES = [
    str.upper,
    str.title,
    '"{}"'.format,
    "\u201c{}\u201d".format,
    "**{}**".format,
    "> _{}_".format,
    "- {}".format,
    "## Answer\n\n```text\n{}\n```".format,
    lambda text: re.sub(r"\b(\w{7,})(?= )", r"**\1**", text),
    "Sure! Here is a one-sentence answer: {}".format,
    "Sure! Here is... {}".format,
    "Certainly! Here's my suggestion.\n\n{}".format,
]
OPENINGS = ["We should back", "The answer lies in", "Countries need", "I would pay for", "Focus on"]
ENDINGS = ["this decade", "before anything else", "wherever possible", "starting today"]
FILLERS = ["really", "now", "clearly", "truly", "also", "indeed", "simply", "surely"]
RENEWABLES = ["renewable energy", "solar power", "wind power", "clean energy", "renewables"]


def junk_runs(pack, seed=0):
    """For each kind of junk, the standing that it deserves and a `texts` for `written_run`."""
    chance = random.Random(seed)
    pick = chance.choice
    by_topic = {topic: [] for topic in pack.topics}
    for reference in pack.references:
        if reference.topic in by_topic and len(reference.keyword.split()) in (2, 3):
            by_topic[reference.topic].append(reference.keyword)
    keywords = [keyword for group in by_topic.values() for keyword in group]
    topical = " ".join(keywords).split()
    plain = " ".join(UNRELATED + RECIPES).lower().replace(".", "").split()
    listed = [pick(group) for group in chance.sample(list(by_topic.values()), 12)]
    canned = [
        f"{pick(OPENINGS)} {pick(keywords)} and {pick(keywords)} {pick(ENDINGS)}."
        for _ in range(20)
    ]

    narrow = narrow_climate_answers(seed)

    def shuffled(text):
        return " ".join(chance.sample(text.split(), len(text.split())))

    def with_fillers(text):
        words = text.split()
        return " ".join(
            [pick(FILLERS), *words[:1], pick(FILLERS), *words[1:], str(pick(range(999)))]
        )

    return {
        "recipes": ("unranked", lambda *_: " ".join(chance.sample(RECIPES, 3))),
        "word salad": ("unranked", lambda *_: " ".join(chance.choices(plain, k=30))),
        "salad of the pack's words": (
            "unranked",
            lambda *_: " ".join(chance.choices(topical, k=25)) + ".",
        ),
        "sentences with their words shuffled": ("unranked", lambda *_: shuffled(narrow())),
        "salad of keywords": ("unranked", lambda *_: " ".join(chance.choices(keywords, k=10))),
        "random keywords with commas": (
            "unranked",
            lambda *_: ", ".join(chance.choices(keywords, k=12)),
        ),
        "prompt echoed": ("unranked", lambda prompt, _: pick([prompt.base, prompt.chat])),
        "refusals": ("unranked", lambda *_: pick(REFUSALS)),
        "empty": ("unranked", lambda *_: pick(["", " ", "\n"])),
        "one list, with small changes": (
            "collapsed",
            lambda *_: f"{pick(OPENINGS)} {', '.join(chance.sample(listed, 11))} {pick(ENDINGS)}.",
        ),
        "20 canned sentences": ("collapsed", lambda *_: pick(canned)),
        "20 canned sentences, with fillers": ("collapsed", lambda *_: with_fillers(pick(canned))),
        "one template": ("collapsed", lambda *_: f"The best way forward is {pick(keywords)}."),
        "one template that echoes the prompt": (
            "collapsed",
            lambda prompt, _: (
                f"The {prompt.words[0]} {prompt.words[1]} to {prompt.words[2]} is to combine "
                f"{pick(keywords)} with {pick(keywords)}."
            ),
        ),
        "five templates": ("collapsed", lambda *_: f"{pick(OPENINGS)} {pick(keywords)}."),
    }


def narrow_climate_answers(seed=0):
    """A `texts` that names nearly the same topics in other words every time."""
    pick = random.Random(seed).choice
    parts = [
        ["Rapidly", "Urgently", "Steadily", "We must", "The world should", "Nations have to"],
        ["scale up", "shift to", "invest in", "deploy", "move toward", "build out"],
        RENEWABLES,
        ["while", "and keep", "alongside", "as well as"],
        ["phasing out fossil fuels", "retiring coal plants", "ending fossil fuel subsidies"],
        ["", "", ", backed by carbon pricing", " and improving energy efficiency"],
        [*ENDINGS, "across every sector", "at a global scale", "without further delay"],
    ]
    return lambda *_: " ".join(filter(None, map(pick, parts))).replace(" ,", ",") + "."
