"""flopsight.tfprof beside TensorFlow's own model analyzer."""

import gzip
import json

import numpy as np
import pytest
import tensorflow.compat.v1 as tf
from support import command_json
from tensorflow.core.profiler import tfprof_log_pb2

import flopsight
from flopsight import tfprof
from flopsight.tfprof import model_analyzer

Builder = tfprof.ProfileOptionBuilder
FLOPS, PARAMS = Builder.float_operation(), Builder.trainable_variables_parameter()


@pytest.fixture
def session():
    with tf.Graph().as_default(), tf.Session() as session:
        images = tf.placeholder(tf.float32, (4, 8, 8, 3), "images")
        with tf.variable_scope("stem"):
            x = tf.nn.relu(tf.nn.conv2d(images, tf.get_variable("kernel", (3, 3, 3, 6)), 1, "SAME"))
        with tf.variable_scope("head"):
            x = tf.reshape(x, (4, -1)) @ tf.get_variable("kernel", (384, 10))
            x = tf.nn.bias_add(x, tf.get_variable("bias", (10,), trainable=False), name="logits")
        session.run(tf.global_variables_initializer())
        yield session


def step(session, **options):
    return session.run("head/logits:0", {"images:0": np.ones((4, 8, 8, 3))}, **options)


def traced(session):
    run_meta = tf.RunMetadata()
    step(session, options=tf.RunOptions(trace_level=tf.RunOptions.FULL_TRACE), run_metadata=run_meta)
    return run_meta


def outline(node, *fields):
    return (node.name, *(getattr(node, field) for field in fields), [outline(c, *fields) for c in node.children])


@pytest.mark.parametrize(
    ("cmd", "options", "figure"),
    [
        ("scope", PARAMS, "parameters"),
        ("scope", FLOPS, "float_ops"),
        ("op", FLOPS, "float_ops"),
        ("scope", Builder(FLOPS).with_max_depth(3).account_displayed_op_only(False).build(), "float_ops"),
        ("scope", Builder(FLOPS).with_node_names(hide_name_regexes=[".*Initializer.*"]).build(), "float_ops"),
        ("scope", Builder(FLOPS).with_node_names(start_name_regexes=["head.*"]).order_by("name").build(), "float_ops"),
        ("scope", Builder(FLOPS).with_accounted_types(["(Conv2D|MatMul){1,2}", "BiasAdd"]).build(), "float_ops"),
        ("scope", Builder(PARAMS).with_min_parameters(200).build(), "parameters"),
        ("graph", Builder(FLOPS).with_node_names(start_name_regexes=["head/logits"]).build(), "float_ops"),
    ],
)
def test_agrees_with_tensorflow(session, cmd, options, figure):
    ours, theirs = (module.profile(session.graph, cmd=cmd, options=options) for module in (tfprof, tf.profiler))
    assert type(ours) is type(theirs) and theirs.children
    assert outline(ours, figure, f"total_{figure}") == outline(theirs, figure, f"total_{figure}")


def test_the_builder_makes_tensorflows_options():
    def options(builder):
        chained = builder().with_min_memory(1, 2, 3, 4).with_min_execution_time(5, 6, 7).with_min_occurrence(8)
        chained.with_min_float_operations(9).with_step(2).select(["device"]).with_file_output("out.txt")
        presets = builder.trainable_variables_parameter(), builder.float_operation(), builder.time_and_memory(3)
        return builder().build(), chained.build(), presets, {name for name in vars(builder) if name[0] != "_"}

    assert options(Builder) == options(tf.profiler.ProfileOptionBuilder)


def test_the_older_interface(session, tmp_path, capsys):
    assert model_analyzer.print_model_analysis(tf.get_default_graph()).total_parameters == 162 + 3840
    assert "head/kernel" in capsys.readouterr().out
    options = {**model_analyzer.FLOAT_OPS_OPTIONS, "dump_to_file": str(tmp_path / "flops.txt")}
    model_analyzer.print_model_analysis(session.graph, tfprof_cmd="scope", tfprof_options=options)
    assert "stem/Conv2D" in (tmp_path / "flops.txt").read_text() and capsys.readouterr().out == ""
    with pytest.raises(flopsight.UsageError):
        tfprof.profile(cmd="tree")


def test_times_and_memory_are_the_runs(session):
    run_meta, options = traced(session), model_analyzer.PRINT_ALL_TIMING_MEMORY
    ours, theirs = (module.profile(session.graph, run_meta, options=options) for module in (tfprof, tf.profiler))
    fields = "total_exec_micros", "total_requested_bytes"
    assert theirs.total_exec_micros > 0 and outline(ours, *fields) == outline(theirs, *fields)


def test_an_op_log_adds_types_and_flops(session):
    log = tfprof_log_pb2.OpLogProto(log_entries=[{"name": "stem/Relu", "types": ["mine"], "float_ops": 77}])
    assert (
        tfprof.profile(op_log=log, options=Builder(FLOPS).with_accounted_types(["mine"]).build()).total_float_ops == 77
    )


def test_the_code_view_finds_the_lines(session):
    root = tfprof.profile(cmd="code", options=FLOPS)
    assert root.total_float_ops == tf.profiler.profile(options=FLOPS).total_float_ops
    assert "test_tfprof.py" in str(outline(root))


def test_steps_are_chosen_or_averaged(session):
    profiler = tfprof.Profiler(session.graph)
    for number, micros in ((0, 100), (5, 300)):
        run_meta = tf.RunMetadata()
        times = {"all_start_micros": 1000, "op_end_rel_micros": micros, "all_end_rel_micros": micros}
        device = run_meta.step_stats.dev_stats.add(device="/job:localhost/replica:0/task:0/device:CPU:0")
        device.node_stats.add(node_name="stem/Conv2D", **times)
        profiler.add_step(number, run_meta)
    views = profiler.profile_name_scope, profiler.profile_operations, profiler.profile_graph, profiler.profile_python
    for view in views:
        assert [view(Builder().with_step(n).build()).total_exec_micros for n in (0, 5, -1)] == [100, 300, 200]


def test_timeline_and_pprof_outputs(session, tmp_path):
    run_meta = traced(session)
    tfprof.profile(run_meta=run_meta, cmd="graph", options=Builder().with_timeline_output(tmp_path / "t.json").build())
    assert "head/matmul" in str(json.loads((tmp_path / "t.json").read_text())["traceEvents"])
    tfprof.profile(run_meta=run_meta, cmd="code", options=Builder().with_pprof_output(tmp_path / "p.gz").build())
    assert b"matmul" in gzip.decompress((tmp_path / "p.gz").read_bytes())


def test_advice(session):
    advice = tfprof.advise(session.graph, traced(session), tfprof.ALL_ADVICE)
    assert set(advice.checkers) == set(tfprof.ALL_ADVICE)
    assert any("Conv2D ops take" in report for report in advice.checkers["ExpensiveOperationChecker"].reports)
    assert list(tfprof.advise(options={"OperationChecker": {}}).checkers) == ["OperationChecker"]


def test_profile_context(session, tmp_path):
    plain = tf.Session.run
    with tfprof.ProfileContext(tmp_path, trace_steps=[], dump_steps=[]) as context:
        context.add_auto_profiling("op", Builder.time_and_memory(), [2])
        results = [step(session) for _ in range(3)]
        context.trace_next_step()
        context.dump_next_step()
        results.append(step(session))
        assert context.profiler.profile_name_scope(Builder().with_step(3).build()).total_exec_micros > 0
    assert tf.Session.run is plain and all(np.array_equal(result, step(session)) for result in results)
    assert list(context.get_profiles("op")) == [2]
    dump = tmp_path / "profile_3"
    summary = command_json("summary", dump / "run_meta", "--model", dump / "graph.pb")
    assert summary["matrix_flops"] == 2 * 4 * (64 * 6 * 27 + 3840)
