"""Runs a PyTorch module on fake tensors, which have shapes and no storage, and lists the ATen ops that it calls."""

import contextlib
import functools
import json
from collections.abc import Callable, Iterator
from typing import Any

from flopsight._count.request import Exported, Request, is_shape, named_values, type_name
from flopsight._errors import InputError, UsageError


def export(model: Any, request: Request) -> Exported:
    import torch

    from flopsight._count.torch_recorder import Recorder

    model = getattr(model, "_orig_mod", model)  # Under torch.compile.
    if isinstance(model, torch.jit.ScriptModule):
        raise UsageError("a TorchScript module cannot be counted; pass the module that it was made from")
    root = _root_module(model)
    modules: dict[str, Any] = dict(root.named_modules())
    weights = list(root.parameters())
    # The device decides which kernels PyTorch picks. The meta device has no fused ones.
    device = next((weight.device for weight in weights if not weight.is_meta), torch.device("cpu"))
    float_type = next((weight.dtype for weight in weights if weight.is_floating_point()), torch.get_default_dtype())
    # A bare shape holds token numbers if the model begins by looking them up.
    first = next((module for module in modules.values() if list(module.parameters(recurse=False))), None)
    shape_type = torch.long if isinstance(first, torch.nn.Embedding | torch.nn.EmbeddingBag) else float_type
    with faking(request), _faked(modules, device):
        args, kwargs = request.map_inputs(lambda value: fake_input(value, shape_type, device, request))
        if request.training is not None:
            root.train(request.training)
        recorder = Recorder(root.named_parameters(), request)
        for name, module in modules.items():
            watched = functools.partial(recorder.call, module, name.replace(".", "/"), module.forward)
            vars(module)["forward"] = functools.wraps(module.forward)(watched)
        return record(lambda: model(*args, **kwargs), recorder, request)


def _root_module(model: Any) -> Any:
    """The module itself, a method's module, or one that holds the modules that a function names."""
    import torch

    owner = getattr(model, "__self__", model)
    if isinstance(owner, torch.nn.Module):
        return owner
    root = torch.nn.Module()
    root._modules.update(
        {name: value for name, value in named_values(model).items() if isinstance(value, torch.nn.Module)}
    )
    return root


@contextlib.contextmanager
def faking(request: Request) -> Iterator[None]:
    """Every tensor made in here is fake."""
    import torch
    from torch._subclasses.fake_tensor import FakeTensorMode

    # Transformer layers' fast path would hide a whole layer in one op.
    fast = torch.backends.mha.get_fastpath_enabled()
    torch.backends.mha.set_fastpath_enabled(False)
    try:
        mode = FakeTensorMode(allow_non_fake_inputs=True)
        with mode, torch.inference_mode(False), torch.set_grad_enabled(request.backward):
            yield
    finally:
        torch.backends.mha.set_fastpath_enabled(fast)


def fake_input(value: Any, shape_type: Any, device: Any, request: Request) -> Any:
    import torch

    if isinstance(value, torch.Tensor):
        return _fake(value, device)
    dtype = getattr(torch, type_name(shape_type if is_shape(value) else value.dtype))
    return torch.empty(request.dims(value), dtype=dtype, device=device)


def record(forward: Callable[[], Any], recorder: Any, request: Request) -> Exported:
    from torch._subclasses import fake_tensor

    try:
        with recorder:
            outputs = forward()
            if request.backward:
                recorder.run_backward(outputs)
    except (fake_tensor.DataDependentOutputException, fake_tensor.DynamicOutputShapeException) as error:
        raise InputError(
            f"{recorder.last_scope or 'the model'}: what runs next depends on the values in a tensor "
            f"({error.func}), so it cannot be counted from shapes; run it under flopsight.profile()"
        ) from error
    finally:
        recorder.restore_gradients()
    return Exported("model.calls.json", json.dumps(recorder.document()).encode())


def _fake(tensor: Any, device: Any) -> Any:
    import torch

    place = device if tensor.is_meta else tensor.device
    fake = torch.empty_strided(tensor.shape, tensor.stride(), dtype=tensor.dtype, device=place)
    if isinstance(tensor, torch.nn.Parameter):
        return torch.nn.Parameter(fake, tensor.requires_grad)
    return fake.requires_grad_(tensor.requires_grad)


@contextlib.contextmanager
def _faked(modules: dict[str, Any], device: Any) -> Iterator[None]:
    """Swaps every tensor in the modules for a fake one, and afterwards puts back all that they held."""
    import torch

    fakes: dict[int, Any] = {}  # Tied weights stay tied.

    def swap(value: Any) -> Any:
        if not isinstance(value, torch.Tensor):
            return value
        if torch.nn.parameter.is_lazy(value):
            raise UsageError("the model has lazy modules whose shapes are not set; call it once first")
        if id(value) not in fakes:
            fakes[id(value)] = _fake(value, device)
        return fakes[id(value)]

    originals = [(module, dict(vars(module))) for module in modules.values()]
    try:
        for module, state in originals:
            vars(module).update({key: swap(value) for key, value in state.items()})
            for kind in ("_parameters", "_buffers"):
                if isinstance(state[kind], dict):
                    vars(module)[kind] = {key: swap(value) for key, value in state[kind].items()}
            if "_flat_weights" in state:  # Recurrent layers keep a second list of their parameters.
                vars(module)["_flat_weights"] = [swap(weight) for weight in state["_flat_weights"]]
        yield
    finally:
        for module, state in originals:
            vars(module).clear()
            vars(module).update(state)
