"""Turns the JSON of `flopsight scope` into tfprof's protocol buffers."""

from typing import Any


def to_proto(root: dict[str, Any], view: str) -> Any:
    from tensorflow.core.profiler import tfprof_output_pb2

    by_node = view in ("scope", "graph")
    proto = tfprof_output_pb2.GraphNodeProto() if by_node else tfprof_output_pb2.MultiGraphNodeProto()
    pending = [(root, proto)]
    for row, node in pending:
        node.name = row["name"]
        for key, value in row.items():
            if isinstance(value, int | float) and key in node.DESCRIPTOR.fields_by_name:
                setattr(node, key, round(value))
        if by_node:
            node.devices.extend(filter(None, row["devices"].split("|")))
            for text in filter(None, row["shapes"].split("|")):
                _set_shape(node.shapes.add(), text)
            for position, text in enumerate(filter(None, row["input_shapes"].split("|"))):
                _set_shape(node.input_shapes[position], text)
        for child in row["children"]:
            pending.append((child, node.children.add()))
            if view == "op":  # tfprof links op types in a chain.
                node = pending[-1][1]
    return proto


def _set_shape(shape: Any, text: str) -> None:
    if text == "unknown":
        shape.unknown_rank = True
    else:
        for size in text.split("x"):
            shape.dim.add(size=int(size))
