#!/usr/bin/env python3
"""Tune a Llama with 8B's layer sizes and random weights, and compare it patched and unpatched.

    bench/llama.py llama.db

It reports the time that tuning takes from an empty cache, the host time of one eager layer, and
decoding under CUDA graphs. If the database exists, tuning is left out.
"""

import argparse
import copy
import inspect
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import tilesmith.torch
import torch
import transformers
from torch import Tensor

PROMPT, STEPS = 16, 48
LLAMA_8B = (128256, 4096, 14336, 32, 32, 8)
TOY = (64, 32, 64, 1, 2, 1)


def make_model(device: str) -> Any:
    names = ["vocab_size", "hidden_size", "intermediate_size", "num_hidden_layers"]
    names += ["num_attention_heads", "num_key_value_heads"]
    sizes: dict[str, Any] = dict(zip(names, TOY if device == "cpu" else LLAMA_8B, strict=True))
    torch.set_default_dtype(torch.float32 if device == "cpu" else torch.bfloat16)
    with torch.device(device):
        return transformers.LlamaForCausalLM(transformers.LlamaConfig(**sizes)).eval()


def synchronize() -> None:
    if torch.cuda.is_available():
        torch.cuda.synchronize()


def report_tuning(model: Any, options: argparse.Namespace) -> None:
    example = torch.zeros(1, 1, dtype=torch.long, device=model.device)
    with tempfile.TemporaryDirectory() as cache:
        os.environ["TILESMITH_CACHE"] = cache
        start = time.perf_counter()
        winners = tilesmith.torch.tune(
            model, example, tokens=options.tokens, db=options.db, budget=options.budget
        )
        seconds = time.perf_counter() - start
    print(f"Tuning {len(winners)} problems for {options.tokens} tokens took {seconds:.0f} s")


def host_time(layer: Callable[..., Tensor], inputs: list[Tensor], *operands: Tensor) -> float:
    """Microseconds to enqueue a call. The results are kept, so each has a new address too."""
    synchronize()
    start = time.perf_counter()
    results = [layer(x, *operands) for x in inputs]
    return (time.perf_counter() - start) / len(results) * 1e6


def report_host_time(model: Any, db: Path) -> None:
    attention = model.model.layers[0].self_attn
    unpatched, patched = attention.q_proj, attention.o_proj
    tilesmith.torch.patch(patched, db=db)
    weight = patched.weight
    for rows in (1, 16):
        inputs = [weight.new_ones(rows, weight.shape[1]) for _ in range(200)]
        sides = {
            "patched layer": (patched,),
            "F.linear": (torch.nn.functional.linear, weight),
            "unpatched layer": (unpatched,),
        }
        rounds = [[host_time(f, inputs, *rest) for f, *rest in sides.values()] for _ in range(15)]
        medians = map(statistics.median, zip(*rounds, strict=True))
        figures = ", ".join(f"{name} {us:.1f} us" for name, us in zip(sides, medians, strict=True))
        print(f"Host time with {rows} row(s): {figures}")
    report_calls(patched)
    tilesmith.torch.unpatch(patched)


def report_calls(model: Any) -> None:
    for call in tilesmith.torch.calls(model):
        print(f"  {call['m']} x {call['n']} x {call['k']}: {call['variant'] or call['reason']}")


class Decoder:
    """Greedy decoding with a static cache. A step is one CUDA graph of the model as it now is."""

    def __init__(self, model: Any, prompt: Tensor) -> None:
        self.model, self.prompt = model, prompt
        self.cache = transformers.StaticCache(config=model.config, max_cache_len=PROMPT + STEPS)
        self.places = torch.arange(PROMPT + STEPS, device=model.device)
        self.position, self.token = self.places[:1].clone(), prompt[:, :1].clone()
        self.replay: Callable[[], None] = self.step
        self.start()
        self.step()
        if prompt.is_cuda:
            self.graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(self.graph):
                self.step()
            self.replay = self.graph.replay

    def forward(self, tokens: Tensor, positions: Tensor) -> Any:
        visible = (self.places <= positions[:, None]).expand(len(tokens), 1, -1, -1)
        keywords = {"position_ids": positions[None], "attention_mask": visible}
        if "cache_position" in inspect.signature(self.model.forward).parameters:
            keywords["cache_position"] = positions
        return self.model(tokens, past_key_values=self.cache, **keywords).logits[:, -1]

    def start(self) -> None:
        """Reads all of the prompt but its last token, which the first step takes."""
        self.cache.reset()
        self.forward(self.prompt[:, :-1], self.places[:PROMPT])
        self.token.copy_(self.prompt[:, -1:])
        self.position.fill_(PROMPT)

    def step(self) -> None:
        self.logits = self.forward(self.token, self.position)
        self.token.copy_(self.logits.argmax(-1, keepdim=True))
        self.position += 1

    def first_logits(self) -> Tensor:
        self.start()
        self.replay()
        return self.logits.float().clone()

    def tokens_a_second(self) -> float:
        self.start()
        synchronize()
        start = time.perf_counter()
        for _ in range(STEPS):
            self.replay()
        synchronize()
        return STEPS * len(self.prompt) / (time.perf_counter() - start)


def report_decoding(model: Any, db: Path, batch: int) -> None:
    prompt = torch.randint(model.config.vocab_size, (batch, PROMPT + 1), device=model.device)
    plain = Decoder(model, prompt)
    exact = copy.deepcopy(model).float()(prompt, use_cache=False).logits[:, -1]
    tilesmith.torch.patch(model, db=db)
    tuned = Decoder(model, prompt)
    theirs, ours = ((each.first_logits() - exact).norm() / exact.norm() for each in (plain, tuned))
    rounds = [(plain.tokens_a_second(), tuned.tokens_a_second()) for _ in range(3)]
    before, after = map(statistics.median, zip(*rounds, strict=True))
    print(f"Batch {batch}: {before:.1f} tokens/s, patched {after:.1f}, ratio {after / before:.3f}")
    print(f"  against the model in f32, logits err by {theirs:.2e}, patched {ours:.2e}")
    report_calls(model)
    tilesmith.torch.unpatch(model)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("db", type=Path)
    parser.add_argument("--tokens", type=int, nargs="+", default=[1, 8, 16, 64])
    parser.add_argument("--budget", help="search time for each problem")
    parser.add_argument("--batches", type=int, nargs="*", default=[1, 16])
    parser.add_argument("--device", default="cuda", help="cpu takes a toy model, and no graphs")
    options = parser.parse_args()
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    model = make_model(options.device)
    print(f"PyTorch {torch.__version__}, transformers {transformers.__version__}")
    if not options.db.exists():
        report_tuning(model, options)
    report_host_time(model, options.db)
    for batch in options.batches:
        report_decoding(model, options.db, batch)


if __name__ == "__main__":
    main()
