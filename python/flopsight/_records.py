"""A table of results."""

import html
from typing import Any

from flopsight._errors import Error, printable

_SHOWN_ROWS = 25


class Table(list[dict[str, Any]]):
    """A list of records, each a dictionary with the keys of the command's JSON. An unknown figure is None."""

    def to_pandas(self) -> Any:
        """A DataFrame. Counts stay exact: a column that is too large for 64 bits holds Python integers."""
        try:
            import pandas
        except ImportError:
            raise Error("to_pandas() needs pandas; install it, or flopsight's `pandas` extra") from None
        columns = {key: [row.get(key) for row in self] for key in self._keys()}
        return pandas.DataFrame({key: pandas.Series(values, dtype=_dtype(values)) for key, values in columns.items()})

    def _keys(self) -> list[str]:
        return list(dict.fromkeys(key for row in self for key in row))

    def _repr_html_(self) -> str:
        def line(tag: str, values: list[Any]) -> str:
            return "<tr>" + "".join(f"<{tag}>{html.escape(_cell(value))}</{tag}>" for value in values) + "</tr>"

        keys = self._keys()
        rows = [line("th", keys), *(line("td", [row.get(key) for key in keys]) for row in self[:_SHOWN_ROWS])]
        rest = f"<p>and {len(self) - _SHOWN_ROWS:,} more rows</p>" if len(self) > _SHOWN_ROWS else ""
        # The classes keep MathJax away from dollar signs in names.
        return f'<table class="tex2jax_ignore mathjax_ignore" style="white-space:nowrap">{"".join(rows)}</table>{rest}'


def _dtype(values: list[Any]) -> str | None:
    """Left to itself, pandas rounds whole numbers to floats when one is missing."""
    known = [value for value in values if value is not None]
    if not known or any(type(value) is not int for value in known):
        return None
    if max(map(abs, known)) >= 2**63:
        return "object"
    return "int64" if len(known) == len(values) else "Int64"


def _cell(value: Any) -> str:
    if value is None:
        return "-"
    if isinstance(value, float):
        return f"{value:.4g}"
    text = f"{value:,}" if type(value) is int else printable(str(value))
    return text if len(text) <= 80 else text[:79] + "…"
