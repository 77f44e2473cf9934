"""Lowers a JAX function to HLO. Nothing is compiled, and no array is made."""

from collections.abc import Callable
from typing import Any

from flopsight._count.request import Exported, Request, is_shape, is_tensor, type_name
from flopsight._errors import UsageError


def spec_of(value: Any, request: Request) -> Any:
    import jax

    if is_shape(value):
        return jax.ShapeDtypeStruct(request.dims(value), "float32")
    ours = isinstance(value, jax.Array | jax.ShapeDtypeStruct)  # Their types include PRNG keys.
    return jax.ShapeDtypeStruct(request.dims(value), value.dtype if ours else type_name(value.dtype))


def export(model: Any, request: Request) -> Exported:
    import jax

    if hasattr(model, "init") and hasattr(model, "apply") and hasattr(model, "bind"):  # A Flax Linen module.
        args, kwargs = request.map_inputs(lambda value: spec_of(value, request))
        seed = jax.eval_shape(jax.random.key, 0)
        variables = _abstractly(model.init, (seed, *args), kwargs, request)
        return _export_call(model.apply, (variables, *args), kwargs, [0], request)
    if any(map(is_tensor, jax.tree_util.tree_leaves(model))):  # A module that is a tree of its parameters.
        return _export_call(
            lambda module, *a, **k: module(*a, **k), (model, *request.args), request.kwargs, [0], request
        )
    if hasattr(model, "lower"):  # jax.jit would keep the arrays that it closes over to itself.
        model = getattr(model, "__wrapped__", model)
    argnums = [request.argnums] if isinstance(request.argnums, int) else request.argnums
    if argnums is None:
        first = request.args[0] if request.args else None
        is_tree = not (is_shape(first) or is_tensor(first)) and len(request.args) + len(request.kwargs) > 1
        argnums = [0] if is_tree else []
    if not all(0 <= number < len(request.args) for number in argnums):
        raise UsageError(f"argnums={request.argnums}, but there are {len(request.args)} example inputs")
    return _export_call(model, request.args, request.kwargs, list(argnums), request)


def _split(function: Any, args: Any, kwargs: Any, request: Request) -> tuple[Callable[..., Any], list[Any], list[Any]]:
    """The function as one of its arrays alone, with their specs and their paths. Other arguments stay as they are."""
    import jax

    pairs, structure = jax.tree_util.tree_flatten_with_path((list(args), kwargs), is_leaf=is_shape)
    places = [place for place, (_, leaf) in enumerate(pairs) if is_shape(leaf) or is_tensor(leaf)]

    def flat(*arrays: Any) -> Any:
        given = dict(zip(places, arrays, strict=True))
        args, kwargs = structure.unflatten([given.get(place, leaf) for place, (_, leaf) in enumerate(pairs)])
        return function(*args, **kwargs)

    return flat, [spec_of(pairs[place][1], request) for place in places], [pairs[place][0] for place in places]


def _abstractly(function: Any, args: Any, kwargs: Any, request: Request) -> Any:
    import jax

    flat, specs, _ = _split(function, args, kwargs, request)
    return jax.eval_shape(flat, *specs)


def _export_call(function: Any, args: Any, kwargs: Any, argnums: list[int], request: Request) -> Exported:
    import jax

    flat, specs, paths = _split(function, args, kwargs, request)
    # Arrays that the function closes over become arguments, or their values would be copied into the HLO.
    traced = jax.make_jaxpr(flat)(*specs)
    names = [jax.tree_util.keystr(path[1:]) for path in paths] + [f"closure{n}" for n in range(len(traced.consts))]
    enclosed = [jax.ShapeDtypeStruct(const.aval.shape, const.aval.dtype) for const in traced.jaxpr.constvars]
    arrays = dict(zip(names, [*specs, *enclosed], strict=True))
    chosen = [name for name, path in zip(names, paths, strict=False) if path[0].idx == 0 and path[1].idx in argnums]
    weights = {name: arrays.pop(name) for name in chosen or names[len(specs) :] if _is_float(arrays[name])}

    def forward(weights: dict[str, Any], others: dict[str, Any]) -> Any:
        values = [(weights | others)[name] for name in names]
        return jax.core.eval_jaxpr(traced.jaxpr, values[len(specs) :], *values[: len(specs)])

    # Without parameters, it is the first array that is differentiated, as with jax.grad.
    return lower(forward, weights, arrays, list(weights) or names[:1], request)


def _is_float(spec: Any) -> bool:
    import jax

    return bool(jax.dtypes.issubdtype(spec.dtype, jax.numpy.inexact))


def lower(
    forward: Callable[[dict[str, Any], dict[str, Any]], Any],
    weights: dict[str, Any],
    others: dict[str, Any],
    trainable: list[str],
    request: Request,
) -> Exported:
    """`forward` takes two dictionaries of arrays like these two of specs. `trainable` has keys of either."""
    import jax

    def outputs(weights: dict[str, Any], others: dict[str, Any]) -> list[Any]:
        return [leaf for leaf in jax.tree_util.tree_leaves(forward(weights, others)) if is_tensor(leaf)]

    def floats(weights: dict[str, Any], others: dict[str, Any]) -> list[Any]:
        return list(filter(_is_float, outputs(weights, others)))

    def both_passes(weights: dict[str, Any], others: dict[str, Any], cotangents: list[Any]) -> Any:
        def of_trainable(chosen: dict[str, Any]) -> tuple[list[Any], list[Any]]:
            results = outputs(*({key: chosen.get(key, value) for key, value in d.items()} for d in (weights, others)))
            return list(filter(_is_float, results)), results

        _, pullback, results = jax.vjp(of_trainable, {key: (weights | others)[key] for key in trainable}, has_aux=True)
        return results, pullback(cotangents)

    # The executable knows parameters by the name of the argument `weights`.
    if request.backward:
        cotangents = jax.eval_shape(floats, weights, others)
        if not cotangents or not trainable:
            raise UsageError("backward=True needs floating-point parameters and outputs")
        lowered = jax.jit(both_passes, keep_unused=True).lower(weights, others, cotangents)
    else:
        lowered = jax.jit(outputs, keep_unused=True).lower(weights, others)
    return Exported("model.hlo.pb", lowered.compiler_ir("hlo").as_serialized_hlo_module_proto())
