"""tfprof's option dictionaries."""

import copy
from collections.abc import Sequence
from typing import Any

Options = dict[str, Any]


def _options(**changes: Any) -> Options:
    """Options that show everything, but for `changes`."""
    options: Options = {f"min_{figure}": 0 for figure in ("bytes", "micros", "params", "float_ops", "occurrence")}
    options |= {f"{kind}_regexes": [".*"] for kind in ("account_type", "start_name", "show_name")}
    options |= {f"{kind}_regexes": [] for kind in ("trim_name", "hide_name")}
    options |= {"max_depth": 10000, "order_by": "name", "account_displayed_op_only": True}
    return options | {"step": -1, "output": "stdout", **changes}


class ProfileOptionBuilder:
    """Builds an option dictionary. Each method but `build` returns the builder."""

    def __init__(self, options: Options | None = None) -> None:
        if options is None:
            options = _options(max_depth=100, account_displayed_op_only=False, select=["micros"])
        self._options = copy.deepcopy(options)

    @staticmethod
    def trainable_variables_parameter() -> Options:
        return _options(account_type_regexes=["_trainable_variables"], select=["params"])

    @staticmethod
    def float_operation() -> Options:
        return _options(min_float_ops=1, order_by="float_ops", select=["float_ops"])

    @staticmethod
    def time_and_memory(
        min_micros: int = 1,
        min_bytes: int = 1,
        min_accelerator_micros: int = 0,
        min_cpu_micros: int = 0,
        min_peak_bytes: int = 0,
        min_residual_bytes: int = 0,
        min_output_bytes: int = 0,
    ) -> Options:
        return (
            ProfileOptionBuilder(_options(order_by="micros", select=["micros", "bytes"]))
            .with_min_execution_time(min_micros, min_accelerator_micros, min_cpu_micros)
            .with_min_memory(min_bytes, min_peak_bytes, min_residual_bytes, min_output_bytes)
            .build()
        )

    def build(self) -> Options:
        return copy.deepcopy(self._options)

    def _set(self, **changes: Any) -> "ProfileOptionBuilder":
        self._options |= {key: copy.copy(value) for key, value in changes.items() if value is not None}
        return self

    def with_max_depth(self, max_depth: int) -> "ProfileOptionBuilder":
        return self._set(max_depth=max_depth)

    def with_min_memory(
        self, min_bytes: int = 0, min_peak_bytes: int = 0, min_residual_bytes: int = 0, min_output_bytes: int = 0
    ) -> "ProfileOptionBuilder":
        self._set(min_bytes=min_bytes, min_peak_bytes=min_peak_bytes)
        return self._set(min_residual_bytes=min_residual_bytes, min_output_bytes=min_output_bytes)

    def with_min_execution_time(
        self, min_micros: int = 0, min_accelerator_micros: int = 0, min_cpu_micros: int = 0
    ) -> "ProfileOptionBuilder":
        self._set(min_micros=min_micros)
        return self._set(min_accelerator_micros=min_accelerator_micros, min_cpu_micros=min_cpu_micros)

    def with_min_parameters(self, min_params: int) -> "ProfileOptionBuilder":
        return self._set(min_params=min_params)

    def with_min_occurrence(self, min_occurrence: int) -> "ProfileOptionBuilder":
        return self._set(min_occurrence=min_occurrence)

    def with_min_float_operations(self, min_float_ops: int) -> "ProfileOptionBuilder":
        return self._set(min_float_ops=min_float_ops)

    def with_accounted_types(self, account_type_regexes: Sequence[str]) -> "ProfileOptionBuilder":
        return self._set(account_type_regexes=account_type_regexes)

    def with_node_names(
        self,
        start_name_regexes: Sequence[str] | None = None,
        show_name_regexes: Sequence[str] | None = None,
        hide_name_regexes: Sequence[str] | None = None,
        trim_name_regexes: Sequence[str] | None = None,
    ) -> "ProfileOptionBuilder":
        self._set(start_name_regexes=start_name_regexes, show_name_regexes=show_name_regexes)
        return self._set(hide_name_regexes=hide_name_regexes, trim_name_regexes=trim_name_regexes)

    def account_displayed_op_only(self, is_true: bool) -> "ProfileOptionBuilder":
        return self._set(account_displayed_op_only=is_true)

    def with_empty_output(self) -> "ProfileOptionBuilder":
        return self._set(output="none")

    def with_stdout_output(self) -> "ProfileOptionBuilder":
        return self._set(output="stdout")

    def with_file_output(self, outfile: str) -> "ProfileOptionBuilder":
        return self._set(output=f"file:outfile={outfile}")

    def with_timeline_output(self, timeline_file: str) -> "ProfileOptionBuilder":
        return self._set(output=f"timeline:outfile={timeline_file}")

    def with_pprof_output(self, pprof_file: str) -> "ProfileOptionBuilder":
        return self._set(output=f"pprof:outfile={pprof_file}")

    def order_by(self, attribute: str) -> "ProfileOptionBuilder":
        return self._set(order_by=attribute)

    def select(self, attributes: Sequence[str]) -> "ProfileOptionBuilder":
        return self._set(select=attributes)

    def with_step(self, step: int) -> "ProfileOptionBuilder":
        return self._set(step=step)


TRAINABLE_VARS_PARAMS_STAT_OPTIONS = ProfileOptionBuilder.trainable_variables_parameter() | {"dump_to_file": ""}
FLOAT_OPS_OPTIONS = ProfileOptionBuilder.float_operation() | {"dump_to_file": ""}
PRINT_ALL_TIMING_MEMORY = _options(min_bytes=1, min_micros=1, select=["micros", "bytes"], dump_to_file="")
