"""Traces a TensorFlow function to a GraphDef. Nothing is run, and no weight is copied."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from flopsight._count.request import Exported, Request, Weight, is_shape, map_inputs, type_name
from flopsight._errors import UsageError


def spec_of(value: Any, request: Request, default_type: Any = "float32") -> Any:
    import tensorflow as tf

    return tf.TensorSpec(request.dims(value), type_name(default_type if is_shape(value) else value.dtype))


def export(model: Any, request: Request) -> Exported:
    import tensorflow as tf

    signature = getattr(model, "structured_input_signature", None)
    if signature is None:
        declared = getattr(model, "input_signature", None) or getattr(model.__call__, "input_signature", None)
        signature = (declared or (), {})
    if not request.args and not request.kwargs:
        request.args, request.kwargs = tuple(signature[0]), dict(signature[1])
    elif not signature[0] and len(request.args) == len(signature[1]) and not request.kwargs:
        # A SavedModel's signatures take only keywords.
        request.args, request.kwargs = (), dict(zip(signature[1], request.args, strict=True))
    types = iter([spec.dtype for spec in tf.nest.flatten(signature) if isinstance(spec, tf.TensorSpec)])
    args, kwargs = request.map_inputs(lambda value: spec_of(value, request, next(types, "float32")))
    # A tf.function is traced again from its source, which keeps its nodes' names at the top level.
    function = getattr(model, "python_function", model)
    if function is not model:
        model.get_concrete_function(*args, **kwargs)  # It may make variables on its first call.
    return trace(lambda _, *a, **k: function(*a, **k), args, kwargs, request)


def trace(
    forward: Callable[..., Any],
    args: list[Any],
    kwargs: dict[str, Any],
    request: Request,
    weights: Sequence[Weight] = (),
    frozen: Sequence[Any] = (),
) -> Exported:
    """`forward` takes a list of tensors for `weights`, then the inputs.

    Variables that it captures are weights too. Those in `frozen` are not trainable, whatever they say themselves.
    """
    import tensorflow as tf
    from tensorflow.core.profiler import tfprof_log_pb2

    frozen_handles = {id(variable.handle) for variable in frozen}

    def is_trainable(variable: Any) -> bool:
        return bool(variable.trainable) and id(variable.handle) not in frozen_handles

    specs: list[Any] = []
    structure = [dict(enumerate(args)), kwargs]
    map_inputs(specs.append, structure)

    def forward_pass(inputs: list[Any], tensors: list[Any]) -> list[Any]:
        remaining = iter(inputs)
        given, named = map_inputs(lambda _: next(remaining), structure)
        return _tensors(forward(tensors, *given.values(), **named))

    def both_passes(inputs: list[Any], tensors: list[Any]) -> list[Any]:
        watched = [tensor for tensor, weight in zip(tensors, weights, strict=True) if weight.trainable]
        if stateless:  # It is then the first input that is differentiated.
            watched = [tensor for tensor in inputs[:1] if tensor.dtype.is_floating]
        with tf.GradientTape() as tape:
            tape.watch(watched)
            outputs = forward_pass(inputs, tensors)
        roots = [output for output in outputs if output.dtype.is_floating or output.dtype.is_complex]
        sources = [*watched, *filter(is_trainable, tape.watched_variables())]
        if not roots or not sources:
            raise UsageError("backward=True needs trainable parameters and floating-point outputs")
        with tf.name_scope("gradient_tape/"):
            cotangents = [tf.zeros_like(root) for root in roots]
        return [*outputs, *_tensors(tape.gradient(roots, sources, cotangents))]

    def traced(passes: Callable[..., Any]) -> Any:
        named = [tf.TensorSpec(weight.shape, weight.dtype, weight.name) for weight in weights]
        try:
            return tf.function(passes).get_concrete_function(specs, named)
        except Exception as error:
            # AutoGraph raises another type, with the traceback in its message.
            cause = getattr(getattr(error, "ag_error_metadata", None), "cause_message", "")
            if cause.startswith("UsageError: "):
                raise UsageError(cause.removeprefix("UsageError: ")) from None
            raise

    stateless = request.backward and not weights and not request.blocks and not traced(forward_pass).variables
    function = traced(both_passes if request.backward else forward_pass)
    graph = function.graph.as_graph_def(add_shapes=True)
    passed = zip(function.inputs[len(specs) :], weights, strict=False)
    kept = _mark_weights(graph, function, {tensor.op.name: weight.trainable for tensor, weight in passed}, is_trainable)
    effects = [f"^{op.name}" for op in function.graph.control_outputs]
    _prune(graph.node, [*kept, *effects, *(tensor.name for tensor in function.outputs)], graph.library)
    _flatten_gradient_names(graph.node)
    if not kept:
        return Exported("model.graph.pb", graph.SerializeToString())
    # A GraphDef does not say which variables are trainable.
    log = tfprof_log_pb2.OpLogProto()
    for name, trainable in kept.items():
        log.log_entries.add(name=name, types=["_trainable_variables"] * trainable)
    files = {"op_log": log.SerializeToString()}
    return Exported("model.graph.pb", graph.SerializeToString(), ["--op-log", "op_log"], files)


def _mark_weights(
    graph: Any, function: Any, passed: dict[str, bool], is_trainable: Callable[[Any], bool]
) -> dict[str, bool]:
    """Gives weights' placeholders the ops of variables. Returns whether each, passed or captured, is trainable."""
    nodes = {node.name: node for node in graph.node}
    marked = dict(passed)
    for name in marked:
        nodes[name].op = "VariableV2"
    variables = {id(variable.handle): variable for variable in function.variables if hasattr(variable, "handle")}
    for outer, placeholder in function.graph.captures:
        if (variable := variables.get(id(outer))) is not None:
            node = nodes[placeholder.op.name]
            node.op = "VarHandleOp"
            node.attr["dtype"].type = variable.dtype.as_datatype_enum
            node.attr["shape"].shape.CopyFrom(variable.shape.as_proto())
            node.attr["shared_name"].s = variable.name.rpartition(":")[0].encode()
            marked[node.name] = is_trainable(variable)
    return marked


def _prune(nodes: Any, wanted: list[str], library: Any) -> None:
    """Drops what TensorFlow would not run, such as the gradient of the images that a first convolution makes."""
    inputs = {node.name: node.input for node in nodes}
    used: dict[str, set[int]] = {}  # The outputs of each node that is needed.
    while wanted:
        tensor = wanted.pop()
        name, *port = tensor.lstrip("^").split(":")
        if name not in used:
            wanted += inputs.get(name, ())
        used.setdefault(name, set()).update(() if tensor.startswith("^") else [int(port[-1]) if port else 0])
    for position in reversed(range(len(nodes))):
        node = nodes[position]
        if node.name not in used:
            del nodes[position]
        elif node.op.endswith("PartitionedCall") and len(used[node.name]) < len(node.attr["Tout"].list.type):
            _specialize(node.attr["f"].func, used[node.name], library)


def _specialize(callee: Any, used: set[int], library: Any) -> None:
    """Points a call at a copy of its function that computes only these outputs. The others repeat an argument."""
    original = next(function for function in library.function if function.signature.name == callee.name)
    if not original.signature.input_arg:
        return
    function = library.function.add()
    function.CopyFrom(original)
    function.signature.name = callee.name = f"{callee.name}_{len(library.function)}"
    for position, output in enumerate(function.signature.output_arg):
        if position not in used:
            function.ret[output.name] = function.signature.input_arg[0].name
    _prune(function.node_def, [*function.ret.values(), *(f"^{n}" for n in function.control_ret.values())], library)


def _flatten_gradient_names(nodes: Any) -> None:
    """A gradient's nodes are scoped under their forward node's name, which would then look like a layer."""
    names = {node.name for node in nodes}
    renamed = {}
    for node in nodes:
        scope, _, last = node.name.rpartition("/")
        if scope.startswith("gradient_tape/") and scope.removeprefix("gradient_tape/") in names:
            renamed[node.name] = node.name = f"{scope}.{last}"
    for node in nodes:
        node.input[:] = [re.sub(r"[^^:]+", lambda name: renamed.get(name[0], name[0]), i, count=1) for i in node.input]


def _tensors(values: Any) -> list[Any]:
    import tensorflow as tf

    return [value for value in tf.nest.flatten(values, expand_composites=True) if tf.is_tensor(value)]
