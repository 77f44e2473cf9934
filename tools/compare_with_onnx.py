#!/usr/bin/env python3
"""Checks `flopsight count` on ONNX: real models against their published figures and against ONNX's own shape inference,
and each op against the results in ONNX's test suite."""

import re
import sys
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import command
import numpy as np
import onnx
import torch
import torchvision
import transformers
from onnx.backend.test.case.node import collect_testcases

VISION = (
    "alexnet resnet18 resnet50 resnext50_32x4d densenet121 squeezenet1_1 googlenet mobilenet_v2 mobilenet_v3_small "
    "shufflenet_v2_x1_0 efficientnet_b0 regnet_y_400mf convnext_tiny swin_t"
)
LENGTH = 128


class Case(NamedTuple):
    name: str
    model: Any
    example: Any
    axes: dict[int, str]
    params: int
    macs: float
    tolerance: float  # In MACs: what the published figure's rounding leaves.
    dynamo: bool = False


class Hidden(torch.nn.Module):
    def __init__(self, inner: Any) -> None:
        super().__init__()
        self.inner = inner

    def forward(self, x: Any) -> Any:
        outputs = self.inner(x)
        return tuple(value for value in outputs.values() if isinstance(value, torch.Tensor))


def transformer_macs(length: int) -> int:
    """Of twelve layers of width 768: the projections, the feed-forward layer, and attention's two products."""
    return 12 * (12 * length * 768**2 + 2 * length**2 * 768)


def cases() -> Iterator[Case]:
    image = torch.ones(2, 3, 224, 224)
    for name in VISION.split():
        meta = torchvision.models.get_model_weights(name).IMAGENET1K_V1.meta
        extra = {"aux_logits": False, "init_weights": False} if name == "googlenet" else {}
        model = torchvision.models.get_model(name, **extra)
        yield Case(name, model, image, {0: "batch"}, meta["num_params"], meta["_ops"] * 1e9, 0.5e6)
    tokens = torch.ones(2, LENGTH, dtype=torch.long)
    text = {0: "batch", 1: "sequence"}
    eager: dict[str, Any] = {"attn_implementation": "eager"}
    bert = transformers.BertModel(transformers.BertConfig(**eager))
    yield Case("BERT base", Hidden(bert), tokens, text, 109_482_240, transformer_macs(LENGTH) + 768**2, 0, True)
    gpt2 = transformers.GPT2Model(transformers.GPT2Config(use_cache=False, **eager))
    yield Case("GPT-2", Hidden(gpt2), tokens, text, 124_439_808, transformer_macs(LENGTH), 0, True)
    vit = transformers.ViTForImageClassification(transformers.ViTConfig(num_labels=1000, **eager))
    yield Case("ViT-B/16", Hidden(vit), image, {0: "batch"}, 86_567_656, 17.564e9, 0.5e6, True)


def export(case: Case, path: Path) -> None:
    with torch.no_grad():
        # The exporter would share equal tensors, as fresh biases are.
        for tensor in [*case.model.parameters(), *case.model.buffers()]:
            if tensor.is_floating_point():
                tensor.uniform_(0.5, 1)
    options: dict[str, Any] = {"dynamic_axes": {"x": case.axes}, "do_constant_folding": False}
    if case.dynamo:
        options = {"dynamic_shapes": (case.axes,), "verbose": False}
    torch.onnx.export(case.model.eval(), (case.example,), path, input_names=["x"], dynamo=case.dynamo, **options)


def our_shapes(model: Any, result: Any) -> dict[str, tuple[int, ...]]:
    """By tensor. Those that flopsight does not know are left out."""
    listed = {op["name"]: (op["shapes"] or "").rpartition("-> ")[2] for op in result["ops"]}
    shapes = {}
    for node in model.graph.node:
        found = re.findall(r"\[([-\d,]*)\]", listed.get(node.name or node.output[0], ""))
        for tensor, dims in zip(node.output, found, strict=False):
            if "-" not in dims:
                shapes[tensor] = tuple(int(dim) for dim in dims.split(",") if dim)
    return shapes


def inferred_shapes(model: Any, example: Any) -> dict[str, tuple[int, ...]]:
    """ONNX's own, for a batch of 1, where it can tell them."""
    for dim, size in zip(model.graph.input[0].type.tensor_type.shape.dim, (1, *example.shape[1:]), strict=True):
        dim.dim_value = size
    del model.graph.value_info[:]
    for output in model.graph.output:
        output.type.tensor_type.ClearField("shape")
    graph = onnx.shape_inference.infer_shapes(model, data_prop=True).graph
    types = {info.name: info.type.tensor_type for info in [*graph.value_info, *graph.output]}
    return {
        name: tuple(dim.dim_value for dim in kind.shape.dim)
        for name, kind in types.items()
        if kind.HasField("shape") and all(dim.HasField("dim_value") for dim in kind.shape.dim)
    }


def check_model(case: Case, folder: Path) -> bool:
    path = folder / "model.onnx"
    export(case, path)
    model = onnx.load(path, load_external_data=False)
    del model.graph.value_info[:]  # Or flopsight could fall back on them.
    onnx.save(model, path)
    result = command.report("count", path, "--batch=1", *([f"--dim=sequence={LENGTH}"] if 1 in case.axes else []))
    ours, theirs = our_shapes(model, result), inferred_shapes(model, case.example)
    tensors = [tensor for node in model.graph.node for tensor in node.output if tensor]
    wrong = [tensor for tensor in tensors if tensor not in ours or ours[tensor] != theirs.get(tensor, ours[tensor])]
    good = (
        result["trainable_params"] == case.params
        and abs(result["macs"] - case.macs) <= case.tolerance
        and not wrong
        and not result["uncounted"]
    )
    print(
        "ok  " if good else "FAIL",
        f"{case.name}: {result['trainable_params']:,} parameters ({case.params:,}), {result['macs']:,} MACs",
        f"({case.macs:,.0f}); {len(tensors)} tensors, of which ONNX infers {len(theirs)}",
        *wrong[:3],
        *result["uncounted"][:3],
        flush=True,
    )
    return good


def check_ops(folder: Path) -> bool:
    """Each test's inputs become constants, since many ops take sizes from them."""
    agree, wrong, unknown = 0, [], set()
    for test in collect_testcases(None):
        inputs, outputs = test.data_sets[0]
        if not all(isinstance(array, np.ndarray | np.generic) for array in [*inputs, *outputs]):
            continue
        model = test.model
        for info, array in zip(model.graph.input, inputs, strict=True):
            model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(array), info.name))
        for output in model.graph.output:
            output.type.tensor_type.ClearField("shape")
        # Control flow has no row of shapes, so its results are read through another op.
        for output in model.graph.output:
            model.graph.node.append(onnx.helper.make_node("Identity", [output.name], [f"{output.name}.out"]))
        onnx.save(model, folder / "op.onnx")
        ours = our_shapes(model, command.report("count", folder / "op.onnx"))
        shapes = [ours.get(f"{output.name}.out") for output in model.graph.output]
        if any(shape not in (None, array.shape) for shape, array in zip(shapes, outputs, strict=True)):
            wrong.append(test.name)
        elif None in shapes:
            unknown.add(model.graph.node[0].op_type if "expanded" not in test.name else "(expanded functions)")
        else:
            agree += 1
    print(f"ONNX's op tests: {agree} agree, {len(wrong)} differ", *wrong)
    print("Not known in some test:", *sorted(unknown), flush=True)
    return not wrong


def main() -> None:
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as name:
        results = [check_ops(Path(name))] if sys.argv[1:] != ["models"] else []
        results += [check_model(case, Path(name)) for case in cases()] if sys.argv[1:] != ["ops"] else []
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
