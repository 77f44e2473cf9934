"""Models that are graphs already: files, and ONNX and TensorFlow 1 graphs in memory."""

from collections.abc import Mapping, Sequence
from typing import Any

from flopsight._count.request import Exported, Request, is_shape, is_tensor
from flopsight._errors import UsageError

_LARGEST_CONSTANT = 4096  # Elements. Shapes can depend on small tensors, so those keep their values.


def input_flags(request: Request, names: Sequence[str] = ()) -> list[str]:
    """`names` are the graph's inputs in order, if they are known."""
    if request.backward or request.training or request.blocks:
        raise UsageError(
            "backward, training and BlockRule need the framework's own model; a saved graph is counted as it is"
        )
    inputs = dict(request.kwargs)
    if len(request.args) == 1 and isinstance(request.args[0], Mapping):
        inputs |= request.args[0]
    elif len(request.args) <= len(names):
        inputs |= dict(zip(names, request.args, strict=False))
    else:
        known = f"; its inputs are {', '.join(names)}" if names else ""
        raise UsageError(f'give this model\'s inputs by name, as in count(model, {{"data": (1, 3, 224, 224)}}){known}')
    words = [] if request.batch is None else ["--batch", str(request.batch)]
    for name, value in inputs.items():
        if not (is_shape(value) or is_tensor(value)):
            raise UsageError(f"the input {name} must be a tensor or a shape, not {value!r}")
        words += ["--input", f"{name}={'x'.join(map(str, request.dims(value)))}"]
    return words


def export_graph(graph: Any, request: Request) -> Exported:
    definition = graph.as_graph_def() if hasattr(graph, "as_graph_def") else graph
    names = [node.name for node in definition.node if node.op == "Placeholder"]
    return Exported("graph.pb", definition.SerializeToString(), input_flags(request, names))


def export_onnx(model: Any, request: Request) -> Exported:
    """Leaves the weights out, so that they are not copied and a model can exceed protobuf's 2 GB."""
    light = type(model)()
    _copy_fields(model, light, but="graph")
    _copy_fields(model.graph, light.graph, but="initializer")
    for tensor in model.graph.initializer:
        elements = 1
        for size in tensor.dims:
            elements *= size
        if elements <= _LARGEST_CONSTANT:
            light.graph.initializer.append(tensor)
        else:
            light.graph.initializer.add(
                name=tensor.name, dims=tensor.dims, data_type=tensor.data_type, data_location=tensor.EXTERNAL
            )
    weights = {tensor.name for tensor in model.graph.initializer}
    names = [value.name for value in model.graph.input if value.name not in weights]
    return Exported("model.onnx", light.SerializeToString(), input_flags(request, names))


def _copy_fields(source: Any, target: Any, but: str) -> None:
    for descriptor, value in source.ListFields():
        if descriptor.name == but:
            continue
        if hasattr(value, "MergeFrom"):
            getattr(target, descriptor.name).MergeFrom(value)
        else:
            setattr(target, descriptor.name, value)
