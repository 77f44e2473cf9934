"""Calls a Gluon block on symbols, which needs no initialized parameters."""

import contextlib
import functools
import re
from collections.abc import Iterator
from typing import Any

from flopsight._count.from_files import input_flags
from flopsight._count.request import Exported, Request, overriding
from flopsight._errors import UsageError
from flopsight._rules import Rule


def export(model: Any, request: Request) -> Exported:
    import mxnet as mx

    if isinstance(model, mx.sym.Symbol):
        return Exported("model-symbol.json", model.tojson().encode(), input_flags(request, model.list_arguments()[:1]))
    if request.backward:
        raise UsageError("MXNet cannot export a gradient graph, so a Gluon block is counted forward only")
    if not request.args and not request.kwargs:
        raise UsageError("a Gluon block needs example inputs or their shapes")
    shapes: dict[str, tuple[int, ...]] = {}

    def variable(value: Any) -> Any:
        name = f"data{len(shapes) or ''}"
        shapes[name] = request.dims(value)
        return mx.sym.var(name)

    args, kwargs = request.map_inputs(variable)
    with _applying_rules(model, shapes, request):
        symbol = mx.sym.Group(_symbols(model(*args, **kwargs)))
    words = [word for name, dims in shapes.items() for word in ("--input", f"{name}={'x'.join(map(str, dims))}")]
    return Exported("model-symbol.json", symbol.tojson().encode(), words)


def _symbols(values: Any) -> list[Any]:
    if isinstance(values, list | tuple):
        return [symbol for value in values for symbol in _symbols(value)]
    return [values] if hasattr(values, "get_internals") else []


def _node_names(symbols: list[Any]) -> set[str]:
    return {node.name for symbol in symbols for node in symbol.get_internals()}


@contextlib.contextmanager
def _applying_rules(model: Any, shapes: dict[str, tuple[int, ...]], request: Request) -> Iterator[None]:
    import mxnet as mx

    def call(block: Any, rule: Any, *args: Any) -> Any:
        """One added node carries the block's cost, and its own nodes are free."""
        outputs = type(block).forward(block, *args)
        inputs, (first, *rest) = _symbols(args), _symbols(outputs)
        own = _node_names([first, *rest]) - _node_names(inputs)
        marker = mx.sym.identity(first, name=f"{block.name}_{len(request.rules)}")
        known = [{key: shapes[key] for key in symbol.list_arguments() if key in shapes} for symbol in inputs]
        dims = [symbol.infer_shape(**given)[1][0] for symbol, given in zip(inputs, known, strict=True)]
        request.add_block_call(rule, block, dims, name=f"^{re.escape(marker.name)}$")
        request.rules.append(Rule(name=f"^({'|'.join(map(re.escape, sorted(own)))})$", flops=0))
        return type(outputs)([marker, *outputs[1:]]) if isinstance(outputs, list | tuple) else marker

    with contextlib.ExitStack() as stack:
        pending, seen = [model], set()
        for block in pending:
            if id(block) in seen:
                continue
            seen.add(id(block))
            if (rule := request.rule_for(block)) is None:
                pending += block._children.values()
            else:
                stack.enter_context(overriding(block, forward=functools.partial(call, block, rule)))
        yield
