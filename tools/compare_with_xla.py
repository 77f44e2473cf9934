#!/usr/bin/env python3
"""Profiles seeded random JAX programs on the CPU, and compares `--convention xla` with `cost_analysis()`.

Where XLA is known to be wrong, flopsight is held to a closed form instead.
"""

import math
import random
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from typing import Any

import command
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

PROGRAMS, SEED = 240, 1
Layer = Callable[[Any, Callable[..., Any]], Any]


def random_layer(rng: random.Random) -> Layer:
    """A function of an NHWC tensor and a source of weights."""
    kernel, stride, dilation = rng.randint(1, 3), rng.randint(1, 2), rng.randint(1, 2)
    width, axis, pad = rng.randint(1, 6), rng.randrange(4), rng.randint(0, 2)
    unary = rng.choice([jnp.tanh, jnp.exp, jnp.abs, jax.nn.gelu, jax.nn.relu, jax.nn.sigmoid, jnp.square, jnp.cos])
    binary: Any = rng.choice([jnp.add, jnp.multiply, jnp.maximum, jnp.subtract, jnp.divide])
    reduce: Any = rng.choice([jnp.sum, jnp.max, jnp.mean, jnp.var])
    window, strides = (1, kernel, kernel, 1), (1, stride, stride, 1)

    def conv(x: Any, weight: Any, groups: int = 1, **more: Any) -> Any:
        filters = weight(kernel, kernel, x.shape[3] // groups, width * groups)
        numbers, padding = ("NHWC", "HWIO", "NHWC"), [(pad + 2, 2)] * 2
        return lax.conv_general_dilated(
            x, filters, (stride, stride), padding, dimension_numbers=numbers, feature_group_count=groups, **more
        )

    layers: list[Layer] = [
        lambda x, w: x @ w(x.shape[3], width),
        lambda x, w: jnp.einsum("bhwc,bhcd->bhwd", x, w(*x.shape[:2], x.shape[3], width)),
        lambda x, w: conv(x, w, rhs_dilation=(dilation, dilation)),
        lambda x, w: conv(x, w, lhs_dilation=(2, dilation)),
        lambda x, w: conv(x, w, groups=x.shape[3]),
        lambda x, w: unary(x),
        lambda x, w: binary(x, w(x.shape[3])),
        lambda x, w: jnp.where(x > 0, x, w(*x.shape)),
        lambda x, w: x - reduce(x, axis, keepdims=True),
        lambda x, w: jax.nn.softmax(x, axis),
        lambda x, w: lax.reduce_window(x, -jnp.inf, lax.max, window, strides, "SAME"),
        lambda x, w: lax.reduce_window(x, 0.0, lax.add, window, strides, "SAME"),
        lambda x, w: jnp.concatenate([x, w(*x.shape)], axis),
        lambda x, w: jnp.swapaxes(x, 1, 2)[:, ::-1],
        lambda x, w: jnp.take(x, np.arange(width) % x.shape[3], axis=3),
        lambda x, w: x.astype(jnp.bfloat16).astype(jnp.float32) * 3,
    ]
    return rng.choice(layers)


def random_program(rng: random.Random) -> tuple[Any, list[Any]]:
    layers = [random_layer(rng) for _ in range(rng.randint(2, 5))]
    first = np.ones([rng.randint(1, 3), rng.randint(3, 9), rng.randint(3, 9), rng.randint(1, 5)], np.float32)
    weights: list[Any] = []

    def apply(x: Any, weight: Callable[..., Any]) -> Any:
        for layer in layers:
            x = layer(x, weight)
        return jnp.sum(x * x)

    def make_weight(*shape: int) -> Any:
        weights.append(np.ones(shape, np.float32))
        return weights[-1]

    def loss(arguments: list[Any]) -> Any:
        rest = iter(arguments[1:])
        return apply(arguments[0], lambda *_: next(rest))

    jax.eval_shape(lambda x: apply(x, make_weight), first)
    return jax.value_and_grad(loss) if rng.random() < 0.5 else loss, [first, *weights]


def known_faults() -> dict[str, tuple[Any, list[Any], str, int]]:
    """By fault: a program, its arguments, and the figure that is right."""
    square, wide = np.ones((32, 32), np.float32), np.ones((64, 16), np.float32)
    waves = square.astype(np.complex64)

    def loop(a: list[Any]) -> Any:
        return lax.scan(lambda x, _: (x @ a[0], None), a[0], length=24)[0]

    return {
        "a loop's body counts once": (loop, [square], "matrix_flops", 24 * 2 * 32**3),
        "complex dots count as real": (lambda a: a[0] @ a[1], [waves, waves], "matrix_flops", 8 * 32**3),
        "an FFT multiplies its logs": (lambda a: jnp.fft.fft2(a[0]), [waves], "model_flops", 5 * 1024 * 10),
        "a sort takes the whole size": (lambda a: lax.sort(a[0]), [wide], "model_flops", 1024 * 4),
    }


def main() -> int:
    rng = random.Random(SEED)
    faults = known_faults()
    programs = [random_program(rng) for _ in range(PROGRAMS)] + [case[:2] for case in faults.values()]
    compiled = []
    for number, (function, arguments) in enumerate(programs):

        def named(arguments: list[Any], function: Any = function) -> Any:
            return function(arguments)

        named.__name__ = f"program_{number}"
        compiled.append(jax.jit(named).lower(arguments).compile())

    options = jax.profiler.ProfileOptions()
    options.python_tracer_level = 0
    with tempfile.TemporaryDirectory() as folder:
        with jax.profiler.trace(folder, profiler_options=options):
            for executable, (_, arguments) in zip(compiled, programs, strict=True):
                jax.block_until_ready(executable(arguments))
        rows = command.report("ops", folder, "--by", "program", "--convention", "xla")["ops"]
    ours = {int(row["name"].removeprefix("jit_program_")): row for row in rows}

    tally: Counter[str] = Counter()
    for number, executable in enumerate(compiled):
        row, theirs = ours[number], executable.cost_analysis().get("flops", 0)
        if number >= PROGRAMS:
            fault, (_, _, key, expected) = list(faults.items())[number - PROGRAMS]
            verdict = "known faults, held to closed forms" if row[key] == expected else "FAIL"
            print(f"{fault}: flopsight {row[key]}, closed form {expected}, XLA {theirs:.0f}")
        elif row["coverage"] == 1 and math.isclose(row["model_flops"], theirs, rel_tol=1e-6):  # XLA sums in float32.
            verdict = "agree"
        else:
            verdict = "FAIL"
            print(f"program {number}: flopsight {row['model_flops']} (coverage {row['coverage']}), XLA {theirs:.0f}")
        tally[verdict] += 1
    print(dict(tally))
    return 1 if tally["FAIL"] else 0


if __name__ == "__main__":
    sys.exit(main())
