"""Calls to a chat API, through OpenAI's own client, which retries them."""

import json
import logging
import os
import re
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from relex.errors import RelexError

logger = logging.getLogger(__name__)

Message = dict[str, str]

RETRIES = 6
SECONDS_FOR_AN_ANSWER = 300.0
# Room for a model that reasons first, and an end for one that never stops.
_MOST_TOKENS = 2048
# An option that not every server takes -> how a server names it in its refusal.
_OPTIONAL = {
    "response_format": "response_format|json_schema|json schema|structured output",
    "temperature": "temperature",
    "max_completion_tokens": "max_completion_tokens",
}
_REFUSED_REQUEST = (400, 422, 500, 501)
_BEYOND_THE_CONTEXT = re.compile(r"context.(length|size|window)|too long", re.IGNORECASE)
_CHECK = "Check the address, which often ends in /v1, the model's name and OPENAI_API_KEY."
_CHECK_THE_SERVER = "Check that the server is running, and that this is its address."
_ANOTHER_API = f"{_CHECK} For another API than OpenAI's, see docs/asking.md."
# The model never saw these questions, or never finished, so a later command asks them again.
TOO_LONG, SERVER_ERROR = "(too long)", "(server error)"


class Reply(NamedTuple):
    text: str = ""
    # Why there is no answer, if the model gave none.
    failure: str | None = None


@dataclass
class Usage:
    calls: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0

    def __str__(self) -> str:
        return (
            f"the server answered {self.calls:,} calls, and counted {self.prompt_tokens:,} tokens "
            f"of prompts and {self.completion_tokens:,} of answers."
        )


class ChatClient:
    def __init__(self, address: str, model: str, labels: Sequence[str]) -> None:
        try:
            import openai
        except ImportError:
            raise RelexError("openai: needs `pip install openai`.") from None
        self.host, self.address = _without_secrets(address)
        self.model, self.usage = model, Usage()
        self._key = os.environ.get("OPENAI_API_KEY", "").strip()
        self._client = openai.OpenAI(
            base_url=address,
            api_key=self._key or "none",  # a local server wants none, and the client wants one
            max_retries=RETRIES,
            timeout=SECONDS_FOR_AN_ANSWER,
            # A redirect would take the text to an address that the user did not give.
            http_client=openai.DefaultHttpxClient(follow_redirects=False),
        )
        schema = {
            "type": "object",
            "properties": {"label": {"type": "string", "enum": list(labels)}},
            "required": ["label"],
            "additionalProperties": False,
        }
        self._options: dict[str, Any] = {
            "response_format": {
                "type": "json_schema",
                "json_schema": {"name": "relation", "strict": True, "schema": schema},
            },
            "temperature": 0,
            "max_completion_tokens": _MOST_TOKENS,
        }
        self._lock = threading.Lock()

    def ask(self, messages: list[Message]) -> Reply:
        import openai

        options = dict(self._options)
        try:
            completion = self._client.chat.completions.create(
                model=self.model, messages=messages, **options
            )
        except openai.APIStatusError as error:
            if error.code == "content_filter":
                return Reply(failure="(refused)")
            if error.status_code in _REFUSED_REQUEST and self._gives_up(options, error.message):
                return self.ask(messages)
            if error.status_code in (400, 413, 422) and _BEYOND_THE_CONTEXT.search(error.message):
                return Reply(failure=TOO_LONG)
            is_busy = error.status_code == 429 or error.status_code >= 500
            advice = "Try later, or lower --concurrency." if is_busy else _CHECK
            what = f"answered with status {error.status_code}"
            raise self._stopped(what, error.message, advice) from None
        except openai.APIError as error:
            detail = f"{error} {error.__cause__ or ''}"
            raise self._stopped("could not be reached", detail, _CHECK_THE_SERVER) from None
        except json.JSONDecodeError as error:
            raise self._stopped("gave no chat completion", f"broken JSON: {error}") from None
        return self._reply_of(completion)

    def _gives_up(self, options: dict[str, Any], refusal: str) -> bool:
        """The option that the refusal names, if it names one that was sent."""
        name = next((each for each in options if re.search(_OPTIONAL[each], refusal, re.I)), None)
        with self._lock:
            if name and self._options.pop(name, None) is not None:
                then = ", and its answers are matched as text" * (name == "response_format")
                logger.warning("%s refuses %s, so that is left out%s.", self.host, name, then)
        return name is not None

    def _reply_of(self, completion: Any) -> Reply:
        if not getattr(completion, "choices", None):
            sent = (
                completion.to_json(warnings=False) if hasattr(completion, "to_json") else completion
            )
            raise self._stopped("gave no chat completion", str(sent), _ANOTHER_API)
        with self._lock:
            self.usage.calls += 1
            self.usage.prompt_tokens += getattr(completion.usage, "prompt_tokens", 0) or 0
            self.usage.completion_tokens += getattr(completion.usage, "completion_tokens", 0) or 0
        choice = completion.choices[0]
        if choice.finish_reason == "content_filter" or getattr(choice.message, "refusal", None):
            return Reply(failure="(refused)")
        if choice.finish_reason == "length":
            return Reply(failure="(cut off)")
        if choice.finish_reason == "error":
            return Reply(failure=SERVER_ERROR)
        content: Any = getattr(choice.message, "content", None) or ""
        if isinstance(content, list):  # of parts, of which some may be thoughts
            content = "".join(part.get("text", "") for part in content)
        return Reply(self._without_key(content)) if content.strip() else Reply(failure="(empty)")

    def _stopped(self, what: str, detail: str, advice: str = _CHECK) -> RelexError:
        reason = " ".join(self._without_key(detail).split())[:300].rstrip(".")
        return RelexError(
            f"{self.address} {what}: {reason}. {advice} All answers so far are stored, and the "
            "same command goes on from them."
        )

    def _without_key(self, text: str) -> str:
        # A local server's key is often a word such as "none", which may be a label too.
        return text.replace(self._key, "[key]") if len(self._key) >= 8 else text


def _without_secrets(address: str) -> tuple[str, str]:
    """Its host, and itself without a user, a password or a query."""
    try:
        parts = urlsplit(address)
        is_sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_sound = False
    if not is_sound:
        raise RelexError("the server's address must be like http://127.0.0.1:8080/v1.")
    host = parts.netloc.rpartition("@")[2]
    return host, f"{parts.scheme}://{host}{parts.path.rstrip('/')}"
