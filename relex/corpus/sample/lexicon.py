"""The words and patterns of the generated sample corpus. All names are invented.

A pattern's items are `word|other word/TAG/governor/label`, with governors counted from 1. An item
without a tag is a slot: H and T for the arguments, S for a clause, X for what is modified, or an
entity type for a fresh name. Trees follow Universal Dependencies version 1.
"""

NEGATIVE = "no_relation"

NAMES = {
    "PERSON": (
        "Ada Bruno Carla Dmitri Elif Farid Greta Hugo Imani Jonas Keiko Lars Mina Noor Otto Priya",
        "Aldervik Brastow Corvane Dunmere Eskildor Fenwold Galdric Harnmoor Ilvane Jorrick "
        "Kestwell Lindqvar Morvell Norhaven Oskary Pellagrin Quenby Rovanel Sandovik Tessaly",
    ),
    "ORGANIZATION": (
        "Arvex Bluefen Cindral Dovaro Embrix Fjordale Glimmet Halvex Ionara Junipex Korvia Lumetra",
        "Labs Bank Motors Press Foods Systems Group Airlines",
    ),
    "LOCATION": (
        "Ashmoor Belvara Caldrun Dornick Elsmark Farrowby Gullhaven Hestrel Isenby Karsovia",
        "City Bay Falls Valley",
    ),
    "DATE": (" ".join(str(year) for year in range(1950, 2020, 3)),),
}


def _active(verbs: str, subject: str = "H", other: str = "T") -> str:
    return f"{subject}/2/nsubj {verbs}/VBD/0/ROOT {other}/2/dobj"


def _oblique(verbs: str, prepositions: str) -> str:
    return f"H/2/nsubj {verbs}/VBD/0/ROOT {prepositions}/IN/4/case T/2/nmod"


def _passive(verbs: str, preposition: str, subject: str = "H", other: str = "T") -> str:
    return (
        f"{subject}/3/nsubjpass was/VBD/3/auxpass {verbs}/VBN/0/ROOT "
        f"{preposition}/IN/5/case {other}/3/nmod"
    )


def _apposition(nouns: str, preposition: str) -> str:
    return (
        f"H/8/nsubj ,/,/1/punct a/DT/4/det {nouns}/NN/1/appos {preposition}/IN/6/case T/4/nmod "
        ",/,/1/punct agreed|declined|responded/VBD/0/ROOT"
    )


def _possessive(nouns: str) -> str:
    return (
        f"T/3/nmod:poss 's/POS/1/case {nouns}/NN/7/nsubj ,/,/3/punct H/3/appos ,/,/3/punct "
        "objected|replied/VBD/0/ROOT"
    )


def _transfer(verbs: str, nouns: str) -> str:
    return f"T/2/nsubj {verbs}/VBD/0/ROOT H/2/iobj a/DT/5/det {nouns}/NN/2/dobj"


def _compound(nouns: str) -> str:
    return f"T/3/compound {nouns}/NN/3/compound H/4/nsubj commented|apologised/VBD/0/ROOT"


# (label, head type, tail type, patterns). Relations share type pairs, so words must decide.
RELATIONS = [
    ("founder_of", "PERSON", "ORGANIZATION", [
        _active("founded|started|established"),
        _passive("founded|created", "by", "T", "H"),
        _apposition("founder|creator", "of"),
        _possessive("founder"),
        _compound("founder"),
    ]),
    ("works_for", "PERSON", "ORGANIZATION", [
        _oblique("worked|served", "at|for"),
        _active("hired|employed", "T", "H"),
        _passive("hired|recruited", "by"),
        _transfer("offered|gave", "job|post"),
        _possessive("director|treasurer"),
        _compound("engineer|director"),
    ]),
    ("born_in", "PERSON", "LOCATION", [
        _passive("born", "in|near"),
        _apposition("native", "of"),
        _compound("native"),
    ]),
    ("lives_in", "PERSON", "LOCATION", [
        _oblique("lived|settled", "in|near"),
        _apposition("resident", "of"),
        _transfer("granted", "home|permit"),
    ]),
    ("married_to", "PERSON", "PERSON", [
        _active("married|wed"),
        _possessive("spouse|wife|husband"),
    ]),
    ("based_in", "ORGANIZATION", "LOCATION", [
        _passive("based|headquartered", "in"),
        _active("hosted|housed", "T", "H"),
        _apposition("firm|company", "from"),
    ]),
    ("owns", "ORGANIZATION", "ORGANIZATION", [
        _active("bought|acquired"),
        _passive("bought|absorbed", "by", "T", "H"),
        _possessive("owner|parent"),
    ]),
    ("founded_in", "ORGANIZATION", "DATE", [
        _passive("founded|created", "in"),
        _oblique("opened|began", "in"),
    ]),
]  # fmt: skip

UNRELATED_PATTERNS = [
    _active("mentioned|recalled|described"),
    _oblique("wrote|complained", "about"),
    _passive("mentioned|discussed", "by", "T", "H"),
    _passive("named|listed", "after|before"),
    _apposition("critic|student", "of"),
    _possessive("critic"),
    _transfer("brought", "problem|surprise"),
    "H/2/nsubj founded|bought|hired/VBD/0/ROOT ORGANIZATION/2/dobj despite/IN/5/case T/2/nmod",
    "reporters/NNS/2/nsubj compared/VBD/0/ROOT T/2/dobj with/IN/5/case H/2/nmod",
]

NAME_MODIFIERS = {
    "PERSON": [
        "young|famous|former/JJ/2/amod X/0/-",
        "X/0/- ,/,/4/punct who/WP/4/nsubj met|knew/VBD/1/acl:relcl PERSON/4/dobj ,/,/4/punct",
        "X/0/- and/CC/1/cc two|three/CD/4/nummod friends|colleagues/NNS/1/conj",
    ],
    "ORGANIZATION": [
        "the/DT/3/det small|troubled|thriving/JJ/3/amod X/0/-",
        "X/0/- ,/,/4/punct which/WDT/4/nsubj sued|supplied/VBD/1/acl:relcl ORGANIZATION/4/dobj "
        ",/,/4/punct",
    ],
    "LOCATION": [
        "northern|rural|sunny/JJ/2/amod X/0/-",
        "X/0/- near/IN/4/case the/DT/4/det coast|border/NN/1/nmod of/IN/6/case LOCATION/4/nmod",
    ],
    "DATE": ["early|late/JJ/2/amod X/0/-"],
}

CLAUSE_MODIFIERS = [
    "later|eventually|apparently/RB/3/advmod ,/,/3/punct X/0/-",
    "in/IN/2/case DATE/4/nmod ,/,/4/punct X/0/-",
    "X/0/- quietly|again|too/RB/1/advmod",
    "X/0/- after/IN/5/case a/DT/5/det long|bitter|brief/JJ/5/amod debate|winter|delay/NN/1/nmod",
    "X/0/- during/IN/4/case a/DT/4/det dispute|talk/NN/1/nmod about/IN/7/case the/DT/7/det "
    "price|future/NN/4/nmod of/IN/9/case land|steel|grain/NN/7/nmod",
    "X/0/- while/IN/4/mark PERSON/4/nsubj visited|left/VBD/1/advcl LOCATION/4/dobj",
]

REPORTS = [
    "records|reports|letters/NNS/2/nsubj show|suggest/VBP/0/ROOT S/2/ccomp",
    "PERSON/2/nsubj said|claimed|noted/VBD/0/ROOT S/2/ccomp",
]
