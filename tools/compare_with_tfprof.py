#!/usr/bin/env python3
"""Compares `flopsight scope` with tf.compat.v1.profiler, row by row, on a training graph and one run of it."""

import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import command
import tensorflow as tf
from tensorflow.python.profiler import tfprof_logger

v1 = tf.compat.v1
Options = dict[str, Any]
Rows = dict[tuple[str, ...], dict[str, int]]
OWN = [
    "parameters",
    "float_ops",
    "exec_micros",
    "cpu_exec_micros",
    "requested_bytes",
    "peak_bytes",
    "residual_bytes",
    "output_bytes",
]
DEFAULTS: Options = {
    "max_depth": 10000,
    "order_by": "name",
    "account_type_regexes": [".*"],
    "start_name_regexes": [".*"],
    "show_name_regexes": [".*"],
    "account_displayed_op_only": False,
    "select": ["params", "float_ops"],
}
PRESETS = v1.profiler.ProfileOptionBuilder
# The view, whether the run is given, and tfprof's options. A name stands for a preset.
CASES: list[tuple[str, bool, Options | str]] = [
    ("scope", False, "trainable_variables_parameter"),
    ("scope", False, "float_operation"),
    ("scope", True, "time_and_memory"),
    ("op", False, "float_operation"),
    ("op", True, "time_and_memory"),
    ("graph", False, "float_operation"),
    ("code", False, "trainable_variables_parameter"),
    ("scope", False, {}),
    ("scope", True, {}),
    ("scope", False, {"max_depth": 2}),
    ("scope", False, {"max_depth": 3, "account_displayed_op_only": True}),
    ("scope", False, {"min_params": 50, "order_by": "params"}),
    ("scope", False, {"min_float_ops": 10000, "order_by": "float_ops"}),
    ("scope", False, {"account_type_regexes": ["Conv2D.*", "MatMul"]}),
    ("scope", False, {"start_name_regexes": ["tower/conv.*"], "max_depth": 2}),
    ("scope", False, {"trim_name_regexes": ["gradients", "tower/conv1"]}),
    ("scope", False, {"show_name_regexes": [".*Conv2D.*"], "account_displayed_op_only": True}),
    ("scope", False, {"hide_name_regexes": [".*Initializer.*", "gradients.*"], "account_displayed_op_only": True}),
    ("scope", True, {"min_micros": 20, "order_by": "micros"}),
    ("scope", True, {"min_bytes": 2000, "order_by": "bytes"}),
    ("scope", True, {"min_occurrence": 1}),
    ("scope", True, {"account_type_regexes": [".*cpu.*"], "min_peak_bytes": 100}),
    ("op", False, {"min_occurrence": 3}),
    ("op", False, {"max_depth": 4, "order_by": "float_ops", "account_type_regexes": ["Conv2D", "M.*", "Sum"]}),
    ("op", False, {"start_name_regexes": ["Conv2D"], "trim_name_regexes": ["Mul"], "hide_name_regexes": ["Fill"]}),
    ("graph", False, {}),
    ("graph", False, {"start_name_regexes": ["loss"], "max_depth": 6}),
    ("graph", False, {"account_type_regexes": ["Conv2D", "VariableV2"], "account_displayed_op_only": True}),
    ("code", False, {"account_type_regexes": ["Conv2D", "MatMul"], "hide_name_regexes": ["ops.py.*"]}),
]


def build() -> Any:
    x = tf.ones((4, 12, 12, 3), name="images")  # tfprof would count a placeholder's elements as parameters.
    with v1.variable_scope("tower", use_resource=False):
        for name, shape, padding in [("conv1", (3, 3, 3, 8), "SAME"), ("conv2", (3, 3, 8, 6), "VALID")]:
            with v1.variable_scope(name):
                x = tf.nn.conv2d(x, v1.get_variable("kernel", shape), 1, padding)
                x = tf.nn.relu(tf.nn.bias_add(x, v1.get_variable("bias", shape[-1:])))
        x = tf.nn.avg_pool2d(tf.nn.max_pool2d(x, 2, 2, "VALID"), 2, 1, "VALID")
        x = tf.matmul(tf.reshape(x, (4, -1)), v1.get_variable("dense", (96, 10)))
        x *= v1.get_variable("scale", (10,), trainable=False)
    return v1.train.GradientDescentOptimizer(0.1).minimize(tf.reduce_mean(tf.square(tf.nn.softmax(x)), name="loss"))


def theirs(node: Any, view: str, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], dict[str, int]]]:
    path = (*path[:1], node.name) if view == "op" else (*path, node.name)  # Its op view is a chain.
    yield path, {key: getattr(node, key) for own in OWN for key in (own, f"total_{own}")}
    for child in node.children:
        yield from theirs(child, view, path)


def ours(node: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], dict[str, int]]]:
    # tfprof cuts long function names short.
    path = (*path, re.sub(r"(:\d+:)([^ ]{17})[^ ]{3,}", r"\1\2...", node["name"]))
    yield path, {key: round(node[key]) for own in OWN for key in (own, f"total_{own}")}
    for child in node["children"]:
        yield from ours(child, path)


def differences(expected: Rows, actual: Rows, view: str, order: str) -> list[str]:
    found = [f"only in {'tfprof' if path in expected else 'flopsight'}: {path}" for path in expected.keys() ^ actual]
    # tfprof breaks ties at random, which in the op view changes the running totals.
    for path in expected.keys() & actual:
        keys = OWN if view == "op" and order != "name" and len(path) > 1 else list(expected[path])
        found += [
            f"{path} {k}: {expected[path][k]} != {actual[path][k]}"
            for k in keys
            if expected[path][k] != actual[path][k]
        ]
    if order == "name" and not found and list(expected) != list(actual):
        found.append("the order differs")
    key = {"params": "parameters", "micros": "exec_micros", "bytes": "requested_bytes"}.get(order, order)
    if order != "name" and not found:
        key = key if view == "op" else f"total_{key}"
        top = [[row[key] for path, row in rows.items() if len(path) == 2] for rows in (expected, actual)]
        if top[0] != top[1]:
            found.append("the order differs")
    return found


def flags(options: Options | str) -> list[str]:
    if isinstance(options, str):
        return ["--preset", options]
    return [f"-{key}={','.join(value) if isinstance(value, list) else value}" for key, value in options.items()]


def main() -> None:
    failures = 0
    with tempfile.TemporaryDirectory() as name, tf.Graph().as_default() as graph:
        folder = Path(name)
        train = build()
        # Rewrites would run nodes that the graph lacks.
        config = v1.ConfigProto()
        config.graph_options.rewrite_options.disable_meta_optimizer = True
        config.graph_options.optimizer_options.opt_level = v1.OptimizerOptions.L0
        metadata = v1.RunMetadata()
        with v1.Session(config=config) as session:
            session.run(v1.global_variables_initializer())
            session.run(train, options=v1.RunOptions(trace_level=v1.RunOptions.FULL_TRACE), run_metadata=metadata)
        log = tfprof_logger.merge_default_with_oplog(graph, add_trace=True)
        for entry in log.log_entries:
            entry.float_ops = 0  # So that flopsight has to work them out.
        for file, message in [("graph", graph.as_graph_def()), ("run", metadata), ("log", log)]:
            (folder / file).write_bytes(message.SerializeToString())

        for view, timed, options in CASES:
            full = getattr(PRESETS, options)() if isinstance(options, str) else DEFAULTS | options
            tree = v1.profiler.profile(graph, metadata if timed else None, cmd=view, options=full | {"output": "none"})
            paths: list[str | Path] = [folder / "run", "--model", folder / "graph"] if timed else [folder / "graph"]
            result = command.report(
                "scope", *paths, "--op-log", folder / "log", "--convention=tfprof", "--view", view, *flags(options)
            )
            expected = dict(theirs(tree, view))
            found = differences(expected, dict(ours(result["tree"][0])), view, full["order_by"])
            if len(expected) < 2:
                found.append("tfprof shows nothing")
            print(
                "FAIL" if found else "ok  ",
                view,
                f"{len(expected)} rows",
                options,
                *sorted(found)[:4],
                sep="\n  " if found else " ",
            )
            failures += bool(found)
    print(f"{len(CASES) - failures} of {len(CASES)} option sets agree")
    sys.exit(failures > 0)


if __name__ == "__main__":
    main()
