"""`openai:`, against a scripted server on loopback."""

import json
import re
import subprocess
import sys
import threading
import zlib
from collections import Counter
from pathlib import Path

import pytest

import probing
from probing.sources import SourceOptions, openai_client
from probing.sources.openai_source import open_source
from probing.sources.prompt_file import made_prompt
from relex.corpus import SPLITS, Corpus, CorpusInfo, sample
from relex.corpus.formats.reading import record_example
from relex.errors import RelexError
from relex.text.markers import tagged
from tests.helpers import values
from tests.mock_server import ChatServer, completion, failure

OPTIONS = {"tasks": "none", "analyses": "edits", "edits": "Names,Direction", "budget": 260}
SCORE = {"tasks": "none", "analyses": "intervals"}
VERBS = {"founded": "founder_of", "married": "married_to", "born": "born_in", "owns": "owns"}
KEY = "sk-test-0123456789abcdef"


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("RELEX_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)


def label_of(text):
    return next((VERBS[word] for word in text.split() if word in VERBS), "no_relation")


def answer(question, request=None):
    return completion(json.dumps({"label": label_of(question)}))


def share(question, modulus):
    return zlib.crc32(question.encode()) % modulus == 0


def audit(server, **options):
    return probing.run({"m": "openai:tiny"}, "data/tiny", base_url=server.url, **options)


def local(**options):
    def predict(examples):
        return [label_of(tagged(e)) for e in examples]

    return probing.run({"m": probing.Model(predict=predict, reads=[])}, "data/tiny", **options)


def asked_again(server):
    """The steadiness check repeats 20 questions, and the check of stored answers 40."""
    return sum(count - 1 for count in server.paid.values() if count)


def test_an_endpoint_gets_a_local_models_rows_and_a_rerun_pays_only_for_a_check(
    corpus, tmp_path, capsys
):
    with ChatServer(answer) as server:
        results = audit(server, output=tmp_path / "out", **OPTIONS)
        said, calls = capsys.readouterr().err, len(server.requests)
        assert audit(server, **OPTIONS).rows == results.rows == local(**OPTIONS).rows
    assert len(server.requests) - 40 == calls <= 260 and asked_again(server) == 20 + 40
    assert f"at most 40 sentences will be sent to {server.host}" in capsys.readouterr().err
    assert f"at most {calls} sentences will be sent to {server.host}" in said
    assert f"{calls} calls, and counted {7 * calls:,} tokens of prompts and {2 * calls}" in said
    request, labels = server.requests[0], {e.label for e in corpus.splits["train"]}
    schema = request["response_format"]["json_schema"]["schema"]
    assert set(schema["properties"]["label"]["enum"]) == labels
    train = {tagged(e): e.label for e in corpus.splits["train"]}
    *shown, _ = (message["content"].rpartition("\n")[2] for message in request["messages"])
    assert [train[text] for text in shown[::2]] == [json.loads(a)["label"] for a in shown[1::2]]
    assert len(shown) == 2 * len(labels)
    assert server.headers[0]["Authorization"] == f"Bearer {KEY}"
    assert not [p for p in tmp_path.rglob("*") if p.is_file() and KEY.encode() in p.read_bytes()]


def test_a_dry_run_counts_and_sends_nothing(tmp_path):
    with ChatServer(answer) as server:
        counted = audit(server, dry_run=True, output=tmp_path / "out", **OPTIONS)
        assert not server.requests and not (tmp_path / "out").exists()
        audit(server, **OPTIONS)
    assert sum(counted.sources["m"].questions.values()) == len(server.requests)
    assert "asking twice" in str(counted) and not counted.rows


def test_rate_limits_and_timeouts_are_retried(monkeypatch):
    tries, over = Counter(), threading.Event()

    def flaky(question, request):
        tries[question] += 1
        if tries[question] == 1 and len(tries) == 9:
            over.wait()  # until the client has given up on this call
            return None
        if tries[question] < 3 and share(question, 4):
            return failure((429, 503)[tries[question] - 1], "busy")
        return answer(question)

    monkeypatch.setattr(openai_client, "SECONDS_FOR_AN_ANSWER", 3)
    with ChatServer(flaky) as server:
        try:
            assert audit(server, **SCORE).rows == local(**SCORE).rows
        finally:
            over.set()
    assert set(server.paid.values()) == {1} and len(server.requests) > len(server.paid) + 10


def test_a_server_that_fails_for_good_loses_no_answer():
    def out_of_quota(question, request):
        return answer(question) if sum(server.paid.values()) < 150 else failure(429, f"no {KEY}")

    with ChatServer(out_of_quota) as server:
        with pytest.raises(RelexError, match=r"status 429.*no \[key\].*are stored"):
            audit(server, **OPTIONS)
        server.behave = answer
        assert audit(server, **OPTIONS).rows == local(**OPTIONS).rows
    assert asked_again(server) == 20 + 40


def test_a_kill_halfway_loses_only_the_calls_under_way(tmp_path):
    halfway, killed = threading.Event(), threading.Event()

    def stall(question, request):
        if len(server.requests) <= 130:
            return answer(question)
        halfway.set()
        killed.wait()
        return None

    with ChatServer(stall) as server:
        command = [Path(sys.executable).with_name("relex"), "probe", "m=openai:tiny"]
        command += ["--data", "data/tiny", "-o", tmp_path / "out", "--base-url", server.url]
        command += [f"--{name}={value}" for name, value in OPTIONS.items()]
        with subprocess.Popen([*command, "--concurrency", "1"]) as process:
            while process.poll() is None and not halfway.wait(0.1):
                pass
            process.kill()
        killed.set()
        assert sum(server.paid.values()) == 130
        server.behave = answer
        assert audit(server, output=tmp_path / "out", **OPTIONS).rows == local(**OPTIONS).rows
    assert asked_again(server) == 20 + 40


def test_refusals_and_cut_off_answers_are_counted_and_not_asked_again():
    faults = {
        31: completion(None, refusal="I cannot help with that."),
        37: completion('{"label": "owns"', "length"),
        41: failure(400, "filtered", code="content_filter"),
    }

    def faulty(question, request):
        return next((f for m, f in faults.items() if share(question, 2 * m)), answer(question))

    with ChatServer(faulty) as server:
        results, calls = audit(server, **OPTIONS), len(server.requests)
        assert audit(server, **OPTIONS).rows == results.rows and len(server.requests) == calls + 40
    notes = " ".join(results.sources["m"].notes)
    assert (
        "(refused)" in notes
        and "(cut off at --max-tokens 2048)" in notes
        and "leave those out" in notes
    )
    assert ("m", "Names", "edit_drop") in values(results)


def test_a_model_that_refuses_everything_gets_no_figure():
    with ChatServer(lambda *_: completion(None, refusal="No.")) as server:
        results = audit(server, **OPTIONS)
    assert not [row for row in results.rows if row.source == "m"]
    said = " ".join(str(results).split())
    assert "It gets no score: on test, 60 of 60 answers are not labels" in said


@pytest.mark.parametrize(
    "broken", [completion("Error: upstream timed out"), completion(None, refusal="No.")]
)
def test_a_repaired_server_is_asked_again(broken):
    with ChatServer(lambda *_: broken) as server:
        audit(server, **SCORE)
        server.behave = answer
        assert audit(server, **SCORE).rows == local(**SCORE).rows


def test_nothing_more_is_paid_for_once_a_model_is_useless():
    with ChatServer(lambda *_: completion(None, refusal="No.")) as server:
        audit(server, **OPTIONS)
    assert len(server.requests) == 60
    larger = Corpus(CorpusInfo(name="c"), dict.fromkeys(SPLITS, sample.generate(200, seed=1)))
    message = r"none of its first 100 replies.*\(cut off"
    endless = ChatServer(lambda *_: completion("Let me think", "length"))
    with endless as server, pytest.raises(RelexError, match=message):
        probing.run("openai:tiny", larger, base_url=server.url, concurrency=1, **SCORE)
    assert len(server.requests) == 100


@pytest.mark.parametrize(
    ("fault", "name"),
    [
        (failure(400, "This model's maximum context length is 9 tokens."), "(too long)"),
        (completion("", "error"), "(server error)"),
        (completion('{"la', "abort"), "(server error)"),
        (completion(""), "(empty)"),
        (completion("Error: upstream timed out"), "(said: Error"),
        ((200, {"choices": []}), "(empty)"),
        (failure(400, "Your prompt was flagged.", code="invalid_prompt"), "(blocked)"),
    ],
)
def test_a_question_that_the_model_never_finished_is_counted_and_asked_again(fault, name):
    with ChatServer(lambda q, _: fault if share(q, 20) else answer(q)) as server:
        assert name in " ".join(audit(server, **SCORE).sources["m"].notes)
        failed, server.behave = sum(share(q, 20) for q in server.paid), answer
        assert audit(server, **SCORE).rows == local(**SCORE).rows
    assert len(server.requests) == 60 + failed + 40


def test_the_made_prompt_names_each_label_once_and_explains_directions():
    record = {"text": "<e1>Fire</e1> makes <e2>smoke</e2>."}
    records = [record | {"label": label} for label in ("Cause-Effect(e1,e2)", "Other")]
    with ChatServer(lambda *_: completion("Other")) as server:
        probing.run("openai:tiny", records, base_url=server.url, **SCORE)
    prompt = server.requests[0]["messages"][-1]["content"]
    assert "\nCause-Effect(e1,e2)\n" in prompt and "(e2,e1) means that the tail" in prompt


def test_wordings_are_filled_in_so_the_pairs_of_a_sentence_are_told_apart(tmp_path):
    prompt = {
        "question": "{sentence}",
        "labels": {"owns": "{head} owns {tail}.", "Other": "Neither {{x}}."},
        "examples": [{"text": "<e1>Cy</e1> has <e2>Co</e2>.", "label": "owns"}],
    }
    (tmp_path / "p.json").write_text(json.dumps(prompt))
    records = [
        {"text": "<e1>Ann</e1> bought <e2>Acme</e2>.", "label": "owns"},
        {"text": "<e2>Ann</e2> bought <e1>Acme</e1>.", "label": "Other"},
    ]
    with ChatServer(lambda *_: completion("Other")) as server:
        probing.run(
            "openai:tiny", records, base_url=server.url, prompt=tmp_path / "p.json", **SCORE
        )
    asked = "".join(each["messages"][-1]["content"] for each in server.requests)
    assert "Other: Neither {x}.\nowns: Ann owns Acme." in asked and "owns: Acme owns Ann." in asked
    assert "owns: Cy owns Co." in server.requests[0]["messages"][0]["content"]


def test_replies_of_other_shapes():
    other = ChatServer(lambda *_: (200, {"label": "owns"}))
    with other as server, pytest.raises(RelexError, match=r'completion: \{ "label": "owns" \}\.'):
        audit(server, **SCORE)
    broken = ChatServer(lambda *_: (200, b'{"choices": ['))
    with broken as server, pytest.raises(RelexError, match="no chat completion: broken JSON"):
        audit(server, **SCORE)
    with ChatServer(lambda q, _: completion([{"type": "text", "text": label_of(q)}])) as server:
        assert audit(server, **SCORE).rows == local(**SCORE).rows


def test_plain_text_is_matched_only_if_the_schema_is_refused(caplog):
    forms = ("{}", "Answer: **{}**.", "<think>owns?</think>\n{}", '```json\n{{"label": "{}"}}\n```')

    def old(question, request):
        for option in ("response_format", "temperature"):
            if option in request:
                return failure(400, f"Unsupported parameter: '{option}'")
        return completion(forms[len(question) % 4].format(label_of(question).upper()))

    with ChatServer(old) as server:
        assert audit(server, **SCORE).rows == local(**SCORE).rows
    assert len(server.requests) == len(server.paid) + 2
    assert "refuses response_format" in caplog.text
    with ChatServer(lambda *_: failure(400, "no credit")) as server:
        with pytest.raises(RelexError, match="no credit"):
            audit(server, **SCORE)
        assert len(server.requests) == 1
    with ChatServer(lambda *_: completion("It is not owns.")) as server:
        assert "f1" not in audit(server, **SCORE).metrics


def test_text_goes_only_to_the_address_that_was_given(monkeypatch):
    with pytest.raises(RelexError, match="needs the server's address"):
        probing.run("openai:tiny", "data/tiny", dry_run=True)
    with pytest.raises(RelexError, match="must be like http"):
        probing.run("openai:tiny", "data/tiny", base_url="localhost:8080", dry_run=True)
    with ChatServer(answer) as other:
        moved = (307, {}, ("Location", f"{other.url}/chat/completions"))
        with ChatServer(lambda *_: moved) as server, pytest.raises(RelexError, match="status 307"):
            audit(server, **SCORE)
        assert not other.requests
        monkeypatch.setenv("OPENAI_BASE_URL", other.url.replace("//", "//me:secret@"))
        assert "secret" not in probing.run("openai:tiny", "data/tiny", **SCORE).model_dump_json()


def test_each_source_has_its_own_address_and_prompt(corpus, tmp_path):
    labels = {e.label: f"It is {e.label}." for e in corpus.splits["train"]}
    (tmp_path / "p.json").write_text(json.dumps({"question": "Q\n{marked}", "labels": labels}))
    with ChatServer(answer) as one, ChatServer(answer) as other:
        sources = {"a": "openai:tiny", "b": "openai:tiny"}
        own = {"base_url": {"a": one.url, "*": other.url}, "prompt": {"b": tmp_path / "p.json"}}
        probing.run(sources, "data/tiny", **own, **SCORE)
    assert len(one.requests[0]["messages"]) > len(other.requests[0]["messages"]) == 1
    with pytest.raises(RelexError, match="--prompt is given for 'c', and no source has that name"):
        probing.run(sources, "data/tiny", prompt={"c": "p.json"})


def f1_of(results):
    return values(results)["m", "relation", "f1"]


def corpus_of(records):
    return Corpus(CorpusInfo(name="c"), {s: list(map(record_example, records)) for s in SPLITS})


def set_proxy(monkeypatch, url):
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    monkeypatch.setenv("HTTP_PROXY", url)


@pytest.mark.parametrize("name", ["127.0.0.1", "localhost"])
def test_loopback_is_never_proxied(name, monkeypatch):
    with ChatServer(answer) as proxy, ChatServer(answer) as server:
        set_proxy(monkeypatch, f"http://{proxy.host}")
        server.url = server.url.replace("127.0.0.1", name)
        audit(server, **SCORE)
    assert (len(server.requests), len(proxy.requests)) == (60, 0)


def test_any_other_proxy_is_announced_without_its_password(monkeypatch, capsys):
    """The mock proxy answers itself, so the server's name is never looked up."""
    options = {"base_url": "http://models.invalid/v1", **SCORE}
    with ChatServer(answer) as proxy:
        set_proxy(monkeypatch, f"http://me:secret@{proxy.host}")
        probing.run("openai:tiny", "data/tiny", **options)
        monkeypatch.setenv("NO_PROXY", "models.invalid")
        said = capsys.readouterr().err
        probing.run("openai:tiny", "data/tiny", dry_run=True, **options)
    assert set(proxy.paths) == {"http://models.invalid/v1/chat/completions"}
    assert f"sent to models.invalid through the proxy {proxy.host}," in said
    assert "secret" not in said and "proxy" not in capsys.readouterr().err.replace(
        "other_proxy", ""
    )


@pytest.mark.parametrize("path", ["", "/chat/completions"])
def test_azures_address_keeps_its_version(path):
    with ChatServer(answer) as server:
        server.url = f"http://{server.host}/openai/deployments/d{path}?api-version=2024-10-21"
        audit(server, **SCORE)
    assert set(server.paths) == {"/openai/deployments/d/chat/completions?api-version=2024-10-21"}
    assert server.headers[0]["api-key"] == KEY


def as_mistral(name, request):
    fault = {"type": "extra_forbidden", "loc": ["body", name], "input": request}
    return 422, {"object": "error", "message": {"detail": [fault]}}


def as_gemini(name, request):
    return 400, [{"error": {"code": 400, "message": f'Unknown name "{name}": no such field.'}}]


def as_openai(name, request):
    return failure(400, f"'{name}' is not supported. Use 'max_completion_tokens' instead.")


@pytest.mark.parametrize(
    ("refuse", "unknown", "kept"),
    [
        (as_mistral, ["store", "max_completion_tokens"], {"max_tokens": 99}),
        (as_gemini, ["store"], {"max_tokens": 99}),
        (as_openai, ["max_tokens"], {"max_completion_tokens": 99, "store": False}),
        (None, [], {"max_tokens": 99, "store": False}),
    ],
)
def test_a_server_gets_every_option_that_it_takes(refuse, unknown, kept):
    def strict(question, request):
        return next((refuse(n, request) for n in unknown if n in request), answer(question))

    with ChatServer(strict) as server:
        assert audit(server, max_tokens=99, **SCORE).rows == local(**SCORE).rows
    sent = server.requests[-1]
    assert sent.keys() == {"model", "messages", "temperature", "response_format", *kept}
    assert kept.items() <= sent.items() and len(server.requests) == 60 + bool(unknown)


def test_an_error_is_shown_whatever_its_shape():
    with ChatServer(lambda *_: (404, [{"error": {"message": "no such model"}}])) as server:
        with pytest.raises(RelexError, match=r"status 404.*no such model"):
            audit(server, **SCORE)
        server.behave = lambda *_: failure(400, "max_tokens or max_completion_tokens is too large")
        with pytest.raises(RelexError, match="Give another --max-tokens"):
            audit(server, max_tokens=10**6, **SCORE)


def test_a_higher_limit_asks_again_only_what_was_cut_off():
    def wordy(question, request):
        """As Ollama, it knows only the older name of the limit."""
        is_cut = share(question, 20) and request.get("max_tokens", 10**6) < 3000
        return completion("Let me think", "length") if is_cut else answer(question)

    with ChatServer(wordy) as server:
        assert "cut off at --max-tokens 2048" in " ".join(audit(server, **SCORE).sources["m"].notes)
        assert audit(server, max_tokens=3000, **SCORE).rows == local(**SCORE).rows
    assert len(server.requests) == 60 + 40 + sum(share(q, 20) for q in server.paid)


def test_the_instruction_survives_a_server_that_drops_early_messages():
    def forgetful(question, request):
        kept = request["messages"][-1]["content"]
        is_told = "mark the head" in kept and "\nfounder_of\n" in kept
        return answer(question) if is_told else completion("no_relation")

    with ChatServer(forgetful) as server:
        assert audit(server, **SCORE).rows == local(**SCORE).rows


@pytest.mark.parametrize(
    "empty",
    [
        failure(429, "You exceeded your quota.", code="insufficient_quota"),
        (429, [{"error": {"details": [{"quotaId": "GenerateRequestsPerDayPerProject"}]}}]),
    ],
)
def test_an_empty_quota_is_not_retried(empty):
    with ChatServer(lambda *_: empty) as server, pytest.raises(RelexError, match="is used up"):
        audit(server, **SCORE)
    assert len(server.requests) == 1


@pytest.mark.parametrize("fault", [failure(400, "Risky content."), (200, {"error": "Upstream."})])
def test_an_unknown_error_stops_the_audit_only_if_it_concerns_every_question(fault):
    def faulty(question, request):
        return fault if len(server.requests) == 10 or len(server.requests) >= last else answer(question)  # fmt: skip

    with ChatServer(faulty) as server:
        last = 30
        with pytest.raises(RelexError, match=r"Risky|Upstream"):
            audit(server, concurrency=1, **SCORE)
        assert len(server.requests) == 31
        last = 1000
        assert audit(server, **SCORE).rows == local(**SCORE).rows


@pytest.mark.parametrize(
    ("reply", "label"),
    [
        ('[THINK]It could be {"label": "b"}. No.[/THINK]\n{"label": "a"}', "a"),
        ('<thinking>{"label": "b"}</thinking> a', "a"),
        ('{"label": "b"}?<|channel|>final<|message|>a', "a"),
        ('First {"label": "b"}, but then:\n```json\n{"label": "a"}\n```', "a"),
        ('A draft: {"label": "b"}\n**Final answer:** a', "a"),
        ('{"why": "not {\\"label\\": \\"b\\"}", "draft": {"label": "b"}, "label": "a"}', "a"),
        ('{"result": {"label": "a"}}', "a"),
        ('Here it is:\n{"label": "a"}\nI hope this helps.', "a"),
        ('<think>Perhaps {"label": "b"}', None),
        ('It could be {"label": "b"}, or not.', None),
        ('{"label": "b"}\nNo, I prefer a.', None),
        ('{"label": "b"} or {"label": "a"}, who knows?', None),
        ("One of:\na\nb", None),
    ],
)
def test_a_draft_label_is_never_taken_for_the_answer(reply, label):
    records = [{"text": f"<e1>{x}</e1> met <e2>Bo</e2>", "label": x} for x in "ab"]
    corpus = corpus_of(records)
    with ChatServer(lambda *_: completion(reply)) as server:
        source = open_source("tiny", SourceOptions(corpus, base_url=server.url))
        (found,) = source.predict(corpus.splits["test"][:1]).labels
    assert found == label if label else found.startswith("(said: ")


def test_labels_are_shown_and_read_as_they_are_written():
    labels = ["临床表现", "{x}", "{head}", "{{y}}", 'say "z"', "N.A."]
    records = [{"text": f"<e1>n{at}</e1> met <e2>Bo</e2>", "label": x} for at, x in enumerate(labels)]  # fmt: skip
    corpus = corpus_of(records)
    with ChatServer(lambda q, _: completion(json.dumps({"label": labels[int(q[5])]}))) as server:
        source = open_source("tiny", SourceOptions(corpus, base_url=server.url))
        assert source.predict(corpus.splits["test"]).labels == labels
    *shown, last = (message["content"] for message in server.requests[0]["messages"])
    assert '{"label": "临床表现"}' in shown and set(labels) < set(last.split("\n"))
    assert made_prompt(corpus).wordings(corpus.splits["test"][0]) == [f"{x}." for x in sorted(labels)]  # fmt: skip


def test_the_gate_fails_an_endpoint_that_was_replaced(tmp_path, capsys):
    options = {"output": tmp_path / "out", "fail_if_worse": 0, **SCORE}
    with ChatServer(answer) as server:
        sources = {"old": "openai:old", "m": "openai:tiny"}
        probing.run(sources, "data/tiny", base_url=server.url, **options)
        server.behave = lambda q, r: answer(q) if r["model"] == "old" else completion("owns")
        calls = len(server.requests)
        probing.run(sources, "data/tiny", base_url=server.url, dry_run=True, **options)
        assert len(server.requests) == calls
        with pytest.raises(RelexError, match="clearly worse than old") as failed:
            probing.run(sources, "data/tiny", base_url=server.url, **options)
    assert f1_of(failed.value.results) < 10
    assert Path(re.search(r"were moved to (.*)\.\n", capsys.readouterr().err)[1]).is_file()
