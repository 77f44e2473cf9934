"""Turns a graph and its traced steps into what the executable reads."""

import statistics
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

_TIMES = [f"{span}_rel_{unit}" for span in ("op_start", "op_end", "all_end") for unit in ("micros", "nanos")]


def op_log(graph: Any, given: Any, with_code: bool) -> Any:
    """What a GraphDef lacks: which variables are trainable, and where in Python each op was made.

    TensorFlow's own logger also works out FLOPs, which would then override flopsight's.
    """
    from tensorflow.core.profiler import tfprof_log_pb2

    log = tfprof_log_pb2.OpLogProto()
    if given is not None:
        log.CopyFrom(given)
    entries = {entry.name: entry for entry in log.log_entries}

    def entry_of(name: str) -> Any:
        if name not in entries:
            entries[name] = log.log_entries.add(name=name)
        return entries[name]

    def id_of(text: str) -> int:
        if text not in ids:
            ids[text] = first_free + len(ids)
            log.id_to_string[ids[text]] = text
        return ids[text]

    if not hasattr(graph, "get_operations"):
        return log
    for variable in graph.get_collection("trainable_variables"):
        entry_of(variable.name.rpartition(":")[0]).types.append("_trainable_variables")
    ids: dict[str, int] = {}
    first_free = max(log.id_to_string, default=0) + 1
    for op in graph.get_operations() if with_code else ():
        if op.traceback and not (traces := entry_of(op.name).code_def.traces):
            for file, line_number, function, line in op.traceback:
                traces.add(
                    file_id=id_of(file), lineno=line_number or 0, function_id=id_of(function), line_id=id_of(line or "")
                )
    return log


def mean_step(steps: Sequence[Any]) -> Any:
    """One RunMetadata in which each node takes its mean time over the steps that ran it, as tfprof shows them."""
    if len(steps) == 1:
        return steps[0]
    runs: dict[tuple[str, str], list[list[Any]]] = defaultdict(list)  # By device and node, then by step.
    for step in steps:
        own = defaultdict(list)
        for device in step.step_stats.dev_stats:
            for node in device.node_stats:
                own[device.device, node.node_name].append(node)
        for key, records in own.items():
            runs[key].append(records)

    mean = type(steps[0])()
    devices = {name: mean.step_stats.dev_stats.add(device=name) for name in dict.fromkeys(name for name, _ in runs)}
    for (name, _), by_step in runs.items():
        last = by_step[-1]
        for record in last:
            copy = devices[name].node_stats.add()
            copy.CopyFrom(record)
            for field in _TIMES:
                total = statistics.fmean(sum(getattr(each, field) for each in records) for records in by_step)
                setattr(copy, field, int(total / len(last)))
    return mean
