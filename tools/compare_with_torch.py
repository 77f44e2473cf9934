#!/usr/bin/env python3
"""Traces real models on the CPU, forward and backward, and compares matrix FLOPs with FlopCounterMode.

The counter's known departures are corrected by registering the textbook formula for each op concerned. It ignores
groups in a convolution's weight gradient, and depending on its version it either omits the CPU's fused attention or
counts the scores that the backward pass recomputes.
"""

import math
import sys
import tempfile
from collections.abc import Callable, Iterator
from typing import Any

import command
import torch
import torchvision
import transformers
from torch.utils.flop_counter import FlopCounterMode

aten = torch.ops.aten
VISION = "resnet18 resnet50 resnext50_32x4d vgg11 mobilenet_v2 efficientnet_b0 convnext_tiny vit_b_32 swin_t"


def attention(query: Any, key: Any, value: Any, *_: Any, **__: Any) -> int:
    return int(2 * math.prod(query[:-1]) * key[-2] * (query[-1] + value[-1]))


def attention_backward(_gradient: Any, query: Any, key: Any, value: Any, *_: Any, **__: Any) -> int:
    return 2 * attention(query, key, value)


def convolution_backward(gradient: Any, x: Any, weight: Any, *rest: Any, **_: Any) -> int:
    transposed, wanted = rest[4], rest[7]
    positions = x if transposed else gradient
    return int(2 * positions[0] * math.prod(positions[2:]) * math.prod(weight) * sum(wanted[:2]))


CORRECTIONS = {
    aten._scaled_dot_product_flash_attention_for_cpu: attention,
    aten._scaled_dot_product_flash_attention_for_cpu_backward: attention_backward,
    aten.convolution_backward: convolution_backward,
}


def steps() -> Iterator[tuple[str, Callable[[], Any]]]:
    """Each model's name, and a function for its output. No weights are downloaded."""
    images, tokens = torch.randn(2, 3, 224, 224), torch.randint(100, (2, 48))

    def call(model: Any, *args: Any, **named: Any) -> Callable[[], Any]:
        return lambda: model(*args, **named)[0]

    for name in VISION.split():
        yield name, call(torchvision.models.get_model(name), images)
    small = {"num_hidden_layers": 2, "vocab_size": 2000}
    llama = transformers.LlamaConfig(
        hidden_size=512, intermediate_size=1376, num_attention_heads=8, num_key_value_heads=2, **small
    )
    yield "bert", call(transformers.BertForMaskedLM(transformers.BertConfig(**small)), tokens)
    yield "gpt2", call(transformers.GPT2LMHeadModel(transformers.GPT2Config(n_layer=2)), tokens)
    yield "llama", call(transformers.LlamaForCausalLM(llama), tokens)
    yield "t5", call(transformers.T5Model(transformers.T5Config(num_layers=2)), tokens, decoder_input_ids=tokens)


def count(forward: Callable[[], Any], corrections: dict[Any, Any]) -> int:
    with FlopCounterMode(display=False, custom_mapping=corrections) as counter:
        forward().sum().backward()
    return int(counter.get_total_flops())


def main() -> int:
    torch.manual_seed(0)
    failed = 0
    print(f"{'model':16}{'flopsight':>16}{'corrected':>16}{'uncorrected':>16}  coverage")
    for name, forward in steps():
        with torch.profiler.profile(record_shapes=True) as profiler:
            forward().sum().backward()
        with tempfile.TemporaryDirectory() as folder:
            profiler.export_chrome_trace(f"{folder}/trace.json")
            summary = command.report("summary", folder, "--causal", "full")
        ours, theirs = summary["useful_matrix_flops"], count(forward, CORRECTIONS)
        verdict = "" if ours == theirs else "  FAIL"
        print(f"{name:16}{ours:16}{theirs:16}{count(forward, {}):16}  {summary['coverage']:.3f}{verdict}", flush=True)
        failed += ours != theirs
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
