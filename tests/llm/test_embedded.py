"""The embedded model against transformers' own `generate`, on tiny random models."""

import asyncio
import random
import threading

import psutil
import pytest

from midas.errors import InputError, RunError
from midas.llm.embedded import EmbeddedModel, PromptTooLong

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

from tokenizers import Tokenizer, decoders, models  # noqa: E402

from midas.llm.embedded import engine, network  # noqa: E402
from midas.llm.embedded.attention import Span  # noqa: E402
from midas.llm.embedded.chat import ChatFormat  # noqa: E402

LETTERS = "abcdefgh <|>"
TEMPLATE = (
    "{% for m in messages %}<|b|>{{ m.role[0] }}{{ m.content }}<|e|>{% endfor %}"
    "{% if add_generation_prompt %}<|b|>a{% endif %}"
)
WINDOW = 400
BYTES_PER_TOKEN = 256


def save_model(folder, kind="llama", template=TEMPLATE, **settings):
    """A model whose tokens are single letters."""
    letters = Tokenizer(models.BPE({c: i for i, c in enumerate(LETTERS + "su")}, merges=[]))
    letters.decoder = decoders.Fuse()
    letters.add_special_tokens(["<|b|>", "<|e|>"])
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=letters, eos_token="<|e|>", chat_template=template
    )
    tokenizer.save_pretrained(folder)
    sizes = {
        "vocab_size": len(tokenizer),
        "hidden_size": 32,
        "intermediate_size": 64,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "head_dim": 8,
        "max_position_embeddings": WINDOW,
        "initializer_range": 0.3,
        "bos_token_id": None,
        "pad_token_id": None,
        "eos_token_id": tokenizer.eos_token_id,
    }
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(kind, **sizes | settings)
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    return folder


def generate(folder, conversations, max_tokens):
    """What transformers writes for each conversation alone: text and token count."""
    tokenizer = transformers.PreTrainedTokenizerFast.from_pretrained(folder)
    model = transformers.AutoModelForCausalLM.from_pretrained(folder)
    for messages in conversations:
        continues = messages[-1]["role"] == "assistant"
        inputs = tokenizer.apply_chat_template(
            messages,
            add_generation_prompt=not continues,
            continue_final_message=continues,
            return_tensors="pt",
        )["input_ids"]
        reply = model.generate(inputs, max_new_tokens=max_tokens)[0, inputs.shape[1] :]
        yield tokenizer.decode(reply, skip_special_tokens=True), len(reply)


def text(seed, length):
    return "".join(random.Random(seed).choices("abcdefgh", k=length))


def chat(seed, length=30):
    return [
        {"role": "system", "content": text("shared", 100)},
        {"role": "user", "content": text(seed, length)},
    ]


def ask(model, messages, **settings):
    return model.complete(messages, **{"max_tokens": 20, "temperature": 0} | settings)


def run(*calls):
    async def gather():
        return await asyncio.wait_for(asyncio.gather(*calls, return_exceptions=True), 60)

    return asyncio.run(gather())


def outputs(completions):
    return [(completion.text, completion.output_tokens) for completion in completions]


def watch(monkeypatch, hook):
    """Call `hook` with the spans of each forward pass, before it runs."""
    forward = network.Network.forward
    monkeypatch.setattr(
        network.Network,
        "forward",
        lambda self, spans, cache: (hook(spans), forward(self, spans, cache))[1],
    )


@pytest.fixture
def float32(monkeypatch):
    monkeypatch.setattr(network, "fastest_dtype", lambda device: torch.float32)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return save_model(tmp_path_factory.mktemp("model"))


@pytest.fixture
def model(folder, float32):
    model = EmbeddedModel(str(folder))
    yield model
    model.close()


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("llama", {}),
        ("granite", {"attention_multiplier": 0.2, "embedding_multiplier": 3, "logits_scaling": 2}),
        ("qwen3", {}),
        ("mistral", {"sliding_window": 24}),
        ("gemma3_text", {"sliding_window": 24, "sliding_window_pattern": 2}),
        ("gpt2", {}),
    ],
)
def test_batched_greedy_replies_equal_generate(tmp_path, monkeypatch, float32, kind, settings):
    monkeypatch.setattr(engine, "STEP_TOKENS", 50)
    monkeypatch.setattr(engine, "MAX_BATCH", 4)
    model = EmbeddedModel(str(save_model(tmp_path, kind, **settings)))
    conversations = [chat(seed, 5 + 17 * seed) for seed in range(6)]
    expected = list(generate(tmp_path, conversations, 20))
    for _ in ("cold", "cached"):
        assert outputs(run(*(ask(model, messages) for messages in conversations))) == expected


@pytest.mark.parametrize("kind", ["llama", "qwen2", "gpt2"])
def test_weights_of_16_bits_stay_so_and_give_the_replies_of_float32(tmp_path, float32, kind):
    narrow, wide = (save_model(tmp_path / name, kind) for name in ("narrow", "wide"))
    weights = transformers.AutoModelForCausalLM.from_pretrained(narrow, dtype=torch.bfloat16)
    weights.save_pretrained(narrow)
    weights.float().save_pretrained(wide)
    conversations = [chat(seed, 5 + 17 * seed) for seed in range(4)]
    model = EmbeddedModel(str(narrow))
    replies = outputs(run(*(ask(model, messages) for messages in conversations)))
    assert replies == list(generate(wide, conversations, 20))
    if network.packed_product(torch.float32):
        assert 2 * network.Network(narrow).weight_bytes == network.Network(wide).weight_bytes


def test_guessed_tokens_save_passes_and_change_nothing(tmp_path, monkeypatch, float32):
    # With small weights the model repeats itself, so that guesses hold.
    model = EmbeddedModel(str(save_model(tmp_path, initializer_range=0.02)))
    passes = []
    watch(monkeypatch, passes.append)
    [reply] = run(ask(model, chat(0), max_tokens=60))
    assert outputs([reply]) == list(generate(tmp_path, [chat(0)], 60))
    assert reply.cut_off
    assert len(passes) < reply.output_tokens / 2


def test_shared_start_is_read_once_now_and_later(model, monkeypatch):
    spans = []
    watch(monkeypatch, spans.extend)
    run(*(ask(model, chat(seed)) for seed in range(5)))
    run(ask(model, chat(9)))
    assert sum(span.start < 100 for span in spans) == 1


def limit_cache(monkeypatch, tokens):
    monkeypatch.setattr(engine, "CACHE_SHARE", 0)
    monkeypatch.setattr(engine, "MIN_CACHE_BYTES", tokens * BYTES_PER_TOKEN)


@pytest.mark.parametrize("tokens", [40, 240])
def test_replies_survive_a_cache_too_small_for_them(folder, monkeypatch, float32, tokens):
    limit_cache(monkeypatch, tokens)
    model = EmbeddedModel(str(folder))
    conversations = [chat(seed % 5, 10 + 9 * (seed % 5)) for seed in range(8)]
    replies = run(*(ask(model, messages) for messages in conversations))
    assert outputs(replies) == list(generate(folder, conversations, 20))


def test_requests_in_a_batch_hold_their_shared_start_once(folder, monkeypatch, float32):
    limit_cache(monkeypatch, 400)
    model = EmbeddedModel(str(folder))
    passes, arrived = [], threading.Event()
    watch(monkeypatch, lambda spans: (passes.append(spans), arrived.wait(30)))

    async def after_the_others():
        arrived.set()

    run(*(ask(model, chat(seed)) for seed in range(4)), after_the_others())
    assert max(sum(span.end for span in spans) for spans in passes) > 500
    assert model._engine._cache.nbytes == 400 * BYTES_PER_TOKEN


def test_no_weights_file_stays_mapped(model, folder):
    assert not [each.path for each in psutil.Process().memory_maps() if str(folder) in each.path]


def test_requests_join_and_leave_a_running_batch(model, folder, monkeypatch):
    started, changed = threading.Event(), threading.Event()
    passes = []
    watch(monkeypatch, lambda spans: (passes.append(spans), started.set(), changed.wait(30)))

    async def scenario():
        cancelled = asyncio.create_task(ask(model, chat(0), max_tokens=200))
        await asyncio.to_thread(started.wait, 30)
        late = asyncio.gather(ask(model, chat(1)), ask(model, chat(2)))
        cancelled.cancel()
        await asyncio.wait([cancelled])
        changed.set()
        return await late

    assert outputs(asyncio.run(scenario())) == list(generate(folder, [chat(1), chat(2)], 20))
    assert len(passes[1]) == 2
    assert not any(span.slots is passes[0][0].slots for spans in passes[1:] for span in spans)


def test_failed_step_fails_its_batch_only(model, folder, monkeypatch):
    monkeypatch.setattr(engine, "MAX_BATCH", 1)
    faults = [MemoryError()]

    def fail_once(spans):
        if faults:
            raise faults.pop()

    watch(monkeypatch, fail_once)
    failed, waiting = run(ask(model, chat(0)), ask(model, chat(1)))
    assert isinstance(failed, MemoryError)
    assert outputs([waiting]) == list(generate(folder, [chat(1)], 20))


def test_closing_fails_unfinished_requests(model, monkeypatch):
    watch(monkeypatch, lambda spans: setattr(model._engine, "closed", True))
    [reply] = run(ask(model, chat(0)))
    assert isinstance(reply, RunError)


def test_seed_fixes_a_sample_whatever_shares_its_batch(model):
    [alone] = run(ask(model, chat(0), temperature=1, seed=1))
    batched = run(*(ask(model, chat(0), temperature=1, seed=seed) for seed in range(4)))
    assert batched[1] == alone
    assert len({reply.text for reply in batched}) > 1


def test_assistant_message_is_continued(model, folder):
    messages = [*chat(0), {"role": "assistant", "content": "abc"}]
    assert outputs(run(ask(model, messages))) == list(generate(folder, [messages], 20))


def test_stop_string_ends_the_reply_and_stays_in_it(model):
    [whole] = run(ask(model, chat(0)))
    stop = whole.text[2:4]
    [stopped] = run(ask(model, chat(0), stop=["never", stop]))
    assert stopped.text == whole.text.partition(stop)[0] + stop
    assert stopped.output_tokens < whole.output_tokens
    assert not stopped.cut_off


def test_names_of_special_tokens_stay_text(folder):
    form = ChatFormat(folder)
    roles = ("user", "assistant")
    tokens = form.encode([{"role": role, "content": "a<|e|><|b|>"} for role in roles]).tokens
    assert tokens.count(form.end_token) == 1
    assert len(tokens) == 2 * len("a<|e|><|b|>") + 5


def test_prompt_is_refused_one_token_past_the_window(model):
    [short] = run(ask(model, chat(0, 280), max_tokens=1))
    room = WINDOW - short.input_tokens
    fits, too_long = run(*(ask(model, chat(0, 280), max_tokens=n) for n in (room, room + 1)))
    assert fits.input_tokens == short.input_tokens
    assert isinstance(too_long, PromptTooLong)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"kind": "gemma2"}, "plain attention"),
        ({"kind": "lfm2", "layer_types": ["conv", "full_attention"]}, "plain attention"),
        ({"template": None}, "no chat template"),
    ],
)
def test_model_that_cannot_run_is_refused(tmp_path, settings, cause):
    with pytest.raises(InputError, match=cause):
        EmbeddedModel(str(save_model(tmp_path, **settings)))


def test_code_in_a_model_folder_is_never_run(tmp_path):
    config = save_model(tmp_path) / "config.json"
    config.write_text(
        '{"model_type": "own", "max_position_embeddings": 9,'
        ' "auto_map": {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}}'
    )
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(InputError, match="custom code"):
        EmbeddedModel(str(tmp_path))
    assert not (tmp_path / "ran").exists()


def test_real_model_answers_and_continues():
    model = EmbeddedModel("HuggingFaceTB/SmolLM2-135M-Instruct")
    question = [{"role": "user", "content": "What is the capital of France?"}]
    opening = {"role": "assistant", "content": "The capital of France is "}
    answer, continuation = run(ask(model, question), ask(model, [*question, opening], stop=["."]))
    model.close()
    assert "Paris" in answer.text
    assert continuation.text == "Paris."


def test_models_that_load_at_the_same_time_keep_their_tied_weights(tmp_path):
    folder = str(save_model(tmp_path, tie_word_embeddings=True))
    asked = [{"role": "user", "content": "abc"}]

    async def reply():
        model = await asyncio.to_thread(EmbeddedModel, folder)
        completion = await model.complete(asked, max_tokens=12, temperature=0)
        model.close()
        return completion.text

    async def replies():
        return await asyncio.gather(*(reply() for _ in range(4)))

    assert asyncio.run(replies()) == [asyncio.run(reply())] * 4


def test_a_model_that_loads_while_another_is_probed_does_not_disturb_it(folder, monkeypatch):
    use_attention, others = network.Network._use_attention, []

    def use_then_load_another(self, function):
        use_attention(self, function)
        monkeypatch.undo()
        others.append(network.Network(folder))

    monkeypatch.setattr(network.Network, "_use_attention", use_then_load_another)
    assert network.Network(folder).bytes_per_token == others[0].bytes_per_token


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
def test_a_gpu_is_used_in_its_fastest_type_and_agrees_with_the_cpu(folder):
    tokens = list(range(12)) * 3
    own = network.Network(folder)
    cache = own.new_cache(len(tokens))
    (logits,) = own.forward([Span(tokens, 0, torch.arange(len(tokens)), len(tokens))], cache)
    plain = transformers.AutoModelForCausalLM.from_pretrained(folder)(torch.tensor([tokens])).logits
    assert cache.is_cuda and cache.dtype == network.fastest_dtype(cache.device)
    assert torch.cosine_similarity(logits, plain[0]).min() > 0.98
