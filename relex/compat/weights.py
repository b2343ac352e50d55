"""An archive loads with every weight, or not at all."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from relex.compat.patching import after_import, wrap
from relex.errors import RelexError, brief
from relex.stored_facts import read_facts, set_word_widths


@after_import("allennlp.models.model")
def _every_weight(module: Any) -> None:
    load_state_dict = module.Model.load_state_dict

    def remembering_what_was_missing(model: Any, state: Any, strict: bool = True) -> Any:
        own = model.state_dict().keys()
        # A constant that transformers used to save with the weights, and no longer does.
        for key in [key for key in state if key.endswith(".position_ids") and key not in own]:
            del state[key]
        outcome = load_state_dict(model, state, strict)
        model._missing_weights = outcome.missing_keys
        return outcome

    module.Model.load_state_dict = remembering_what_was_missing

    @wrap(module.Model, "_load")
    def _(
        load: Callable[..., Any],
        cls: type,
        config: Any,
        serialization_dir: str,
        *args: Any,
        **options: Any,
    ) -> Any:
        facts = read_facts(Path(serialization_dir, "vocabulary"))
        set_word_widths(config.params.get("model"), facts)
        try:
            model = load(cls, config, serialization_dir, *args, **options)
        except RuntimeError as error:
            if not (facts and re.match(r"Error(\(s\) in)? loading state.dict", str(error))):
                raise
            details = " ".join(str(error).partition("\n")[2].split())
            raise RelexError(f"its weights do not fit its config. {details[:500]}") from None
        # Once any part may lack some keys, AllenNLP excuses those that every other part lacks.
        missing = getattr(model, "_missing_weights", ())
        if lacking := [key for key in missing if not _may_be_missing(model, key)]:
            raise RelexError(f"it lacks weights, which would stay random: {brief(lacking, 300)}.")
        return model


def _may_be_missing(model: Any, key: str) -> bool:
    return any(
        re.search(pattern, key)
        for name, part in model.named_modules()
        if not name or key.startswith(f"{name}.")
        for pattern in getattr(type(part), "authorized_missing_keys", None) or ()
    )
