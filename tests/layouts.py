"""Random pairs, and a writer for each layout that `relex prepare` reads."""

import csv
import gzip
import io
import json
import zipfile
from typing import NamedTuple
from xml.sax.saxutils import quoteattr

WORDS = [
    "the",
    "the",
    "mill",
    "mill",
    "Zoë",
    "Béla",
    "ça",
    "ποτάμι",
    "река",
    "강물",
    "น้ำแข็ง",
    "of",
    "x9",
]
LABELS = ["owns", "läuft_für", "near"]


class Pair(NamedTuple):
    tokens: list
    head: tuple
    tail: tuple
    label: str

    @property
    def text(self):
        return " ".join(self.tokens)

    def name(self, span):
        return " ".join(self.tokens[slice(*span)])

    def chars(self, span):
        start = len(" ".join([*self.tokens[: span[0]], ""]))
        return start, start + len(self.name(span))

    @property
    def spans(self):
        return self.head, self.tail

    def marked(self, strings=("<e1>", "</e1>", "<e2>", "</e2>")):
        words = list(self.tokens)
        for role in sorted((0, 1), key=lambda role: self.spans[role][1] - self.spans[role][0]):
            start, end = self.spans[role]
            words[start] = strings[2 * role] + words[start]
            words[end - 1] += strings[2 * role + 1]
        return " ".join(words)


def random_pairs(generator, count=24, nested=True, unique_names=False):
    pairs = []
    while len(pairs) < count:
        size = generator.randint(4, 9)
        tokens = [f"S{len(pairs)}", *generator.choices(WORDS, k=size - 1)]
        head, tail = (tuple(sorted(generator.sample(range(size + 1), 2))) for _ in range(2))
        pair = Pair(tokens, head, tail, LABELS[len(pairs) % len(LABELS)])
        is_apart = head[1] <= tail[0] or tail[1] <= head[0]
        is_inside = (head[0] - tail[0]) * (head[1] - tail[1]) <= 0 and head != tail
        repeats = any(_occurrences(tokens, span) > 1 for span in pair.spans)
        if (is_apart or (nested and is_inside)) and not (unique_names and repeats):
            pairs.append(pair)
    return pairs


def _occurrences(tokens, span):
    name = tokens[slice(*span)]
    return sum(tokens[at : at + len(name)] == name for at in range(len(tokens)))


def lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def table(records, separator=","):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(records[0]), delimiter=separator, lineterminator="\n")
    writer.writeheader()
    writer.writerows(records)
    return text.getvalue()


def marked_rows(pairs, *strings):
    return [{"text": p.marked(*strings), "label": p.label} for p in pairs]


def offset_rows(pairs, unit, inclusive=False, ends=True):
    rows = []
    for p in pairs:
        row = {"Sentence": p.text, "Relation": p.label}
        for prefix, span in zip(("Entity 1", "Entity 2"), p.spans, strict=True):
            start, end = p.chars(span) if unit == "characters" else span
            row |= {prefix: p.name(span), f"{prefix} start": start}
            row |= {f"{prefix} end": end - inclusive} if ends else {}
        rows.append(row)
    return rows


def workbook(pairs):
    import openpyxl

    book, data = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["My corpus"])
    rows = offset_rows(pairs, "characters")
    for row in [list(rows[0]), *(list(row.values()) for row in rows)]:
        book.active.append(row)
    book.create_sheet("Notes").append(["Checked in May"])
    book.save(data)
    return data.getvalue()


def arrow(pairs, as_parquet):
    import pyarrow
    from pyarrow import ipc, parquet

    about = {"info": {"features": {"label": {"names": LABELS, "_type": "ClassLabel"}}}}
    rows = [{"text": p.marked(), "label": LABELS.index(p.label)} for p in pairs]
    stored = pyarrow.Table.from_pylist(rows, metadata={"huggingface": json.dumps(about)})
    data = io.BytesIO()
    if as_parquet:
        parquet.write_table(stored, data)
    else:
        with ipc.new_stream(data, stored.schema) as writer:
            writer.write_table(stored)
    return data.getvalue()


def zipped(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return data.getvalue()


def brat(pairs):
    files = {}
    for number, p in enumerate(pairs):
        entities = [
            f"T{n}\tTHING {' '.join(map(str, p.chars(s)))}\t{p.name(s)}\n"
            for n, s in enumerate(p.spans, 1)
        ]
        files[f"d{number}.txt"] = p.text + "\n"
        files[f"d{number}.ann"] = "".join(entities) + f"R1\t{p.label} Arg1:T1 Arg2:T2\t\n"
    return files


def _places(p, start="start", end="end"):
    return [dict(zip((start, end), p.chars(span), strict=True)) for span in p.spans]


def label_studio(p):
    result = [
        {"id": f"r{n}", "type": "labels", "value": place | {"labels": ["THING"]}}
        for n, place in enumerate(_places(p))
    ]
    result.append(
        {
            "type": "relation",
            "from_id": "r0",
            "to_id": "r1",
            "direction": "right",
            "labels": [p.label],
        }
    )
    return {"data": {"text": p.text}, "annotations": [{"result": result}]}


def doccano(p):
    entities = [
        place | {"id": n, "label": "THING"}
        for n, place in enumerate(_places(p, "start_offset", "end_offset"))
    ]
    return {
        "text": p.text,
        "entities": entities,
        "relations": [{"from_id": 0, "to_id": 1, "type": p.label}],
    }


def prodigy(p):
    head, tail = (place | {"label": "THING"} for place in _places(p))
    relation = {"head_span": head, "child_span": tail, "label": p.label}
    return {"text": p.text, "spans": [head, tail], "relations": [relation], "answer": "accept"}


def pubtator(number, p):
    rows = [f"{number}|t|Title", f"{number}|a|{p.text}"]
    for concept, span in enumerate(p.spans):
        start, end = p.chars(span)
        rows.append(f"{number}\t{start + 6}\t{end + 6}\t{p.name(span)}\tTHING\tD{concept}")
    return "\n".join([*rows, f"{number}\t{p.label}\tD0\tD1", "", ""])


def docred(p):
    entities = [[{"sent_id": 1, "pos": span, "type": "THING"}] for span in p.spans]
    return {
        "sents": [["Title"], p.tokens],
        "vertexSet": entities,
        "labels": [{"h": 0, "t": 1, "r": p.label}],
    }


def ddi(number, p):
    entities = "".join(
        f'<entity id="e{n}" charOffset="{p.chars(s)[0]}-{p.chars(s)[1] - 1}" type="drug" text={quoteattr(p.name(s))}/>\n'
        for n, s in enumerate(p.spans)
    )
    pair = f'<pair id="p{number}" e1="e0" e2="e1" ddi="true" type="{p.label}"/>\n'
    return f'<document id="d{number}">\n<sentence id="s" text={quoteattr(p.text)}>\n{entities}{pair}</sentence>\n</document>\n'


def flair(p):
    tags = ["O"] * len(p.tokens)
    for start, end in p.spans:
        tags[start:end] = ["B-THING"] + ["I-THING"] * (end - start - 1)
    rows = "".join(
        f"{n}\t{w}\t{tag}\n" for n, (w, tag) in enumerate(zip(p.tokens, tags, strict=True), 1)
    )
    return (
        f"# relations = {p.head[0] + 1};{p.head[1]};{p.tail[0] + 1};{p.tail[1]};{p.label}\n{rows}\n"
    )


def fewrel(pairs):
    def argument(p, span):
        return [p.name(span), "Q1", [list(range(*span))]]

    return {
        label: [
            {"tokens": p.tokens, "h": argument(p, p.head), "t": argument(p, p.tail)}
            for p in pairs
            if p.label == label
        ]
        for label in LABELS
    }


def tacred(p, inclusive):
    ends = {
        "subj_start": p.head[0],
        "subj_end": p.head[1] - inclusive,
        "obj_start": p.tail[0],
        "obj_end": p.tail[1] - inclusive,
    }
    heads = [inclusive - 1] + [int(inclusive)] * (len(p.tokens) - 1)
    return {
        "token": p.tokens,
        "relation": p.label,
        "stanford_head": heads,
        "stanford_deprel": ["dep"] * len(heads),
        **ends,
    }


def klue(p):
    cells = [
        str(
            {
                "word": p.name(s),
                "start_idx": p.chars(s)[0],
                "end_idx": p.chars(s)[1] - 1,
                "type": "THING",
            }
        )
        for s in p.spans
    ]
    return {
        "sentence": p.text,
        "subject_entity": cells[0],
        "object_entity": cells[1],
        "label": p.label,
    }


def bioc_document(number, p):
    """The title comes first, and offsets count from its start."""
    annotations = [
        {
            "id": f"T{n}",
            "infons": {"type": "THING"},
            "text": p.name(span),
            "locations": [{"offset": 7 + p.chars(span)[0], "length": len(p.name(span))}],
        }
        for n, span in enumerate(p.spans)
    ]
    nodes = [{"refid": "T1", "role": "Arg2"}, {"refid": "T0", "role": "Arg1"}]
    empty = {"infons": {}, "annotations": [], "relations": [], "sentences": []}
    parts = [
        empty | {"offset": 0, "text": "Title."},
        empty | {"offset": 7, "text": p.text, "annotations": annotations},
    ]
    relations = [{"id": "R", "infons": {"type": p.label}, "nodes": nodes}]
    return empty | {"id": f"d{number}", "passages": parts, "relations": relations}  # fmt: skip


def bioc_json(pairs):
    documents = [bioc_document(*each) for each in enumerate(pairs)]
    return json.dumps({"source": "", "date": "", "key": "", "infons": {}, "documents": documents})


def bioc_xml(pairs):
    from bioc import biocjson, biocxml

    return biocxml.dumps(biocjson.loads(bioc_json(pairs)))


def drugprot(pairs):
    tables = {"abstracs": "", "entities": "", "relations": ""}
    for n, p in enumerate(pairs):
        tables["abstracs"] += f"{n}\tTitle.\t{p.text}\n"
        for role, span in enumerate(p.spans):
            start, end = (7 + at for at in p.chars(span))
            tables["entities"] += f"{n}\tT{role}\tTHING\t{start}\t{end}\t{p.name(span)}\n"
        tables["relations"] += f"{n}\t{p.label}\tArg1:T0\tArg2:T1\n"
    return {f"a_{name}.tsv": text for name, text in tables.items()}


def docbin(pairs):
    from spacy.tokens import Doc, DocBin, Span
    from spacy.vocab import Vocab

    docs, vocab = DocBin(store_user_data=True), Vocab()
    for p in pairs:
        doc = Doc(vocab, words=p.tokens)
        doc.ents = [Span(doc, *span, "THING") for span in p.spans]
        scores = {label: float(label == p.label) for label in LABELS}
        doc.user_data["._.", "rel", None, None] = {(p.head[0], p.tail[0]): scores}
        docs.add(doc)
    return docs.to_bytes()


def rebel(p):
    subject, other = ({"surfaceform": p.name(s), "boundaries": p.chars(s)} for s in p.spans)
    predicate = {"surfaceform": p.label, "boundaries": None}
    return {
        "text": p.text,
        "triples": [{"subject": subject, "predicate": predicate, "object": other}],
    }


def glirel(p):
    head, tail = ({"mention": p.name(s), "position": [s[0], s[1] - 1]} for s in p.spans)
    relations = [{"head": head, "tail": tail, "relation_text": p.label}]
    return {"tokenized_text": p.tokens, "ner": [], "relations": relations}


def cmeie(p):
    triple = {"subject": p.name(p.head), "predicate": p.label, "object": {"@value": p.name(p.tail)}}
    return {"text": p.text, "spo_list": [triple | {"object_type": {"@value": "THING"}}]}


# name -> from pairs to {file name: text or bytes}
LAYOUTS = {
    "tags": lambda ps: {"a.csv": table(marked_rows(ps))},
    "brackets": lambda ps: {"a.tsv": table(marked_rows(ps, ("[E1] ", " [/E1]", "[E2] ", " [/E2]")), "\t")},
    "scibert": lambda ps: {"a.txt": lines(marked_rows(ps, ("[[ ", " ]]", "<< ", " >>")))},
    "no header": lambda ps: {"a.tsv": "".join(f"{p.label}\t{p.marked()}\n" for p in ps)},
    "characters": lambda ps: {"a.csv": table(offset_rows(ps, "characters"), ";")},
    "inclusive characters": lambda ps: {"a.jsonl": lines(offset_rows(ps, "characters", True))},
    "tokens": lambda ps: {"a.csv": table(offset_rows(ps, "tokens"))},
    "inclusive tokens": lambda ps: {"a.csv": table(offset_rows(ps, "tokens", True))},
    "starts": lambda ps: {"a.csv": table(offset_rows(ps, "characters", ends=False))},
    "names": lambda ps: {"a.csv": table([{"sentence": p.text, "subject": p.name(p.head), "object": p.name(p.tail), "relation": p.label} for p in ps])},
    "triples": lambda ps: {"a.json": json.dumps([{"text": p.text, "triple_list": [[p.name(p.head), p.label, p.name(p.tail)]]} for p in ps], indent=1)},
    "klue": lambda ps: {"a.csv": table(list(map(klue, ps)))},
    "tacred": lambda ps: {"a.jsonl": lines(tacred(p, True) for p in ps)},
    "hf tacred": lambda ps: {"a.jsonl": lines(tacred(p, False) for p in ps)},
    "fewrel": lambda ps: {"a.json": json.dumps(fewrel(ps), indent=1)},
    "flair": lambda ps: {"a.conllu": "# global.columns = id form ner\n" + "".join(map(flair, ps))},
    "brat": brat,
    "label studio": lambda ps: {"a.json": json.dumps(list(map(label_studio, ps)), indent=1)},
    "doccano": lambda ps: {"a.jsonl": lines(map(doccano, ps))},
    "prodigy": lambda ps: {"a.jsonl": lines(map(prodigy, ps))},
    "pubtator": lambda ps: {"a.PubTator": "".join(pubtator(n, p) for n, p in enumerate(ps))},
    "docred": lambda ps: {"a.json": json.dumps(list(map(docred, ps)), indent=1)},
    "ddi": lambda ps: {f"d{n}.xml": ddi(n, p) for n, p in enumerate(ps)},
    "bioc xml": lambda ps: {"a.xml": bioc_xml(ps)},
    "bioc json": lambda ps: {"a.json": bioc_json(ps)},
    "drugprot": drugprot,
    "docbin": lambda ps: {"a.spacy": docbin(ps)},
    "rebel": lambda ps: {"a.jsonl": lines(map(rebel, ps))},
    "glirel": lambda ps: {"a.jsonl": lines(map(glirel, ps))},
    "cmeie": lambda ps: {"a.jsonl": lines(map(cmeie, ps))},
    "xlsx": lambda ps: {"a.xlsx": workbook(ps)},
    "parquet": lambda ps: {"a.parquet": arrow(ps, True)},
    "arrow": lambda ps: {"data-00000-of-00001.arrow": arrow(ps, False), "state.json": "{}"},
    "gzip": lambda ps: {"a.jsonl.gz": gzip.compress(lines(marked_rows(ps)).encode(), mtime=0)},
}  # fmt: skip
BY_NAME_ALONE = {"names", "triples", "cmeie"}
NEVER_NESTED = {"flair", "docbin"}


def write(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder
