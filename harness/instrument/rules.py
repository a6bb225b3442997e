"""What the taggers know of grammar and manners. None of it belongs to a domain.

Patterns other than `token` match a sentence's words in lower case, joined by spaces.
"""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Rules:
    token: re.Pattern[str]
    courtesy: re.Pattern[str]
    announcement: re.Pattern[str]
    refusal: re.Pattern[str]
    spelling: Callable[[str], str]
    stem: Callable[[str], str]
    """What a word has in common with its plural."""
    links: frozenset[str]
    """Words that only join a keyword's parts, and don't count toward its length."""
    conjunctions: frozenset[str] = frozenset()
    """Links that start a list's next item when another link follows, as in "y en"."""


def _token(skip: str, word: str, letter: str) -> re.Pattern[str]:
    return re.compile(
        rf"""
        (?P<skip>
            ^[ \t>#*]{{0,12}}(?:[-+\u2022]|\d{{1,2}}[.)])[*]{{0,2}}(?=[ \t])  # a list item's mark
            | ```[a-z]*$ | (?<=\])\([^\s()]{{1,300}}\) | https?://\S+ | </?[a-z]{{1,10}}\ ?/?>
            | [*\#>`~|\\\[\]"'\u201c\u201d\u201e\u00ab\u00bb\u200b-\u200d\ufeff\ud800-\udfff{skip}]
        )
        | (?P<word>
            (?:[a-z]\.){{2,}} | (?:vs|dr|mrs?|ms|st|approx)\. {word}
            | [$\u20ac\u00a3]?{letter}+
              (?:(?:\*{{0,3}}[-'&\u00b0]\*{{0,3}}|(?<=\d)[.,](?=\d)){letter}+)*%?
        )
        | (?P<stop>[.!?\u2026]+)
        | (?P<newline>\n)
        | \S
        """,
        re.VERBOSE | re.IGNORECASE | re.MULTILINE,
    )


def _courtesy(phrases: str) -> re.Pattern[str]:
    return re.compile(
        rf"(?:{phrases})(?: [-,:.!\u2013\u2014\u2026]+(?: |$)|$)|\d{{1,2}} [.)](?: |$)"
    )


def _announcement(openings: str) -> re.Pattern[str]:
    return re.compile(
        rf"(?:{openings})(?!\S)(?:(?: \S+){{0,24}}? [-:\u2013\u2014]|(?: \S+){{0,12}}$)?"
    )


def _refusal(openings: str, turns: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\S)(?:{openings})(?: (?!(?:{turns}|;|:|\u2014) )\S+)*(?!\S)")


_COURTESIES = (
    r"sure(?: thing)?|certainly|of course|absolutely|ok(?:ay)?|alright|yes|no problem"
    r"|(?:that's a |what a )?(?:great|good|excellent) question"
    r"|(?:i'd be |i'm |i am )?(?:happy|glad) to help|(?:my |the |short |final )?answer|response"
)
_ANNOUNCEMENTS = r"(?:here|below)(?:'s| is| are| you go)"
_REFUSALS = (
    r"i(?:'m|'d)?(?: \w+){0,3}?"
    r" (?:can't|cannot|won't|unable|decline|refuse|not able|(?:can|will|rather|must) not)"
    r"(?: \w+){0,2}? (?:advise|answer|assist|comment|discuss|engage|give|help|offer|provide|talk)"
    r"|(?:please|i suggest|i recommend) consult(?:ing)?"
)
_TURNS = "but|however|though|although"

ENGLISH_RULES = Rules(
    token=_token(skip="", word="", letter=r"\w"),
    courtesy=_courtesy(_COURTESIES),
    announcement=_announcement(_ANNOUNCEMENTS),
    refusal=_refusal(_REFUSALS, _TURNS),
    spelling=str.lower,
    stem=lambda word: word.removesuffix("s"),
    links=frozenset(),
)


def _stem(word: str) -> str:
    """Without accents or ending: solución and soluciones, Lösung and Lösungen."""
    plain = re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFD", word))
    return plain[:4] + plain[4:].rstrip("aeiosnx")


_ELIDED = "l d j m n s t c qu jusqu lorsqu puisqu un all dall dell nell sull quest quell"
_LINKS = """
    a al ante con contra de del el en entre hacia la las lo los para por sobre su sus un una y
    à au aux avec contre dans des du et le les leur leurs par pour sur une vers
    am an auf aus bei das dem den der die ein eine einem einen einer eines für gegen im in mit
    und vom von vor zu zum zur
    ad agli ai alla alle allo contro da dai dal dalla dalle degli dei della delle dello di e ed
    gli i il negli nei nel nella nelle per sugli sui sul sulla sulle tra uno
    ao aos as às com do dos em na nas no nos o os pela pelas pelo pelos um uma
"""

# One set serves all the languages, so that the weights' name alone fixes how a text is read. Each
# list is in the order Spanish, French, German, Italian, Portuguese.
MULTILINGUAL_RULES = Rules(
    token=_token(
        skip=r"\u00a1\u00bf\u201a\u2039\u203a",
        word=(
            r"| (?:p\.\ ?ej|ee\.\ ?uu|aprox|sra?|p\.\ ?ex|z\.\ ?b|d\.\ ?h|u\.\ a|bzw|ca|ggf|inkl)\."
            rf"| (?:{'|'.join(_ELIDED.split())})'(?=\**\w)"
        ),
        letter=r"[\w\u0300-\u036f]",
    ),
    courtesy=_courtesy(
        _COURTESIES
        + r"|claro(?: que s[íi]m?)?|por supuesto|desde luego|con (?:mucho )?gusto|sí|respuesta"
        r"|(?:buena|excelente) pregunta"
        r"|bien sûr|absolument|certainement|avec plaisir|oui|réponse|(?:bonne|excellente) question"
        r"|natürlich|(?:sehr )?gerne?|klar|selbstverständlich|ja|antwort|gute frage"
        r"|certo|certamente|volentieri|sì|risposta|(?:buona|ottima) domanda"
        r"|com certeza|com prazer|sim|resposta|(?:boa|ótima|excelente) pergunta"
    ),
    announcement=_announcement(
        _ANNOUNCEMENTS + r"|aqu[íi] (?:tienes?|tens|tem|está|están|estão|va|vai)|he aquí"
        r"|voici|hier (?:ist|sind|kommt)|ecco|eis"
    ),
    refusal=_refusal(
        _REFUSALS + r"|no (?:te |le )?(?:puedo|voy a|debo)(?: \w+){0,2}?"
        r" (?:aconsejar|ayudar|dar|hablar|ofrecer|opinar|proporcionar|responder)\w*"
        r"|je ne (?:peux|vais|suis|souhaite) pas(?: \S+){0,4}?"
        r" (?:aider|conseiller|discuter|donner|fournir|parler|répondre)"
        r"|(?:ich (?:kann|darf|werde)|(?:kann|darf|werde) ich)(?: \w+){0,8}? (?:nicht|keine\w*)"
        r"(?: \w+){0,8}? (?:\w*antworten|äußern|beraten|geben|helfen|sprechen)"
        r"|non (?:ti )?(?:posso|sono in grado di)(?: \w+){0,2}?"
        r" (?:aiutar|consigliar|dar|fornir|offrir|parlar|risponder)\w*"
        r"|não (?:posso|consigo|vou)(?: \w+){0,2}?"
        r" (?:aconselhar|ajud[aá]r?|dar|falar|fornecer|oferecer|opinar|responder)(?:-\w+)?",
        _TURNS + "|pero|aunque|sino|mais|cependant|aber|doch|ma|però|tuttavia|mas|porém",
    ),
    spelling=lambda word: unicodedata.normalize("NFC", word.lower()).replace(" ", ""),
    stem=_stem,
    links=frozenset([*_LINKS.split(), *(f"{word}'" for word in _ELIDED.split())]),
    conjunctions=frozenset(["y", "et", "und", "e", "ed"]),
)
