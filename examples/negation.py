"""Edits of your own.

allennlp probe runs/sample --include-package examples.negation -o probes/own
"""

import probing

NAMES = ("Adaeze Okonkwo", "Nguyen Thi Lan", "Aroha Ngata", "Quispe Mamani")


@probing.register_edit("Negation", expects="no relation")
def negation(example):
    """The word "never" comes before the first verb between the arguments."""
    for index in example.between:
        if example.pos_tags and example.pos_tags[index].startswith("VB"):
            return probing.splice(example, (index, index), "never")
    return None


@probing.register_edit("OtherNames")
def other_names(example, random):
    """A head who is a person gets a name from another part of the world."""
    if example.head_type != "PERSON":
        return None
    return probing.splice(example, example.head, random.choice(NAMES))
