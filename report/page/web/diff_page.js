// The report on two runs compared.

import { numberColumn, pathColumn, textColumn } from "./columns.js";
import { rowsOf, sizeOf } from "./data.js";
import { card, el } from "./dom.js";
import { formatFlops, formatShare, formatTime, signed } from "./format.js";
import { notices } from "./notes.js";
import { tableView } from "./table_view.js";

/**
 * A bar from the middle: to the right for more, and to the left for less.
 * @param {Maybe<number>} change
 * @param {number} largest
 * @param {string} text
 */
function changeBar(change, largest, text) {
  const tone = Number(change) > 0 ? "more" : "less";
  return el("span", { class: `change ${tone}`, style: `--share:${Math.abs(change ?? 0) / (largest || 1)}` }, text);
}

/** @param {Diff["shown_figures"]} figures */
function figuresCard(figures) {
  const [labels = [], ...values] = Object.values(figures);
  const head = el(
    "tr",
    {},
    Object.keys(figures).map((title) => el("th", { scope: "col" }, title)),
  );
  const rows = labels.map((label, row) =>
    el(
      "tr",
      {},
      el("th", { scope: "row" }, label),
      values.map((column) => el("td", {}, column[row])),
    ),
  );
  return card(
    "Figures",
    el("div", { class: "scrolls" }, el("table", { class: "plain" }, el("thead", {}, head), el("tbody", {}, rows))),
  );
}

/** @param {Diff["causes"]} table */
function causesCard(table) {
  const causes = rowsOf(table);
  const largest = d3.max(causes, (cause) => Math.abs(cause.time_change_ps)) ?? 0;
  const rows = causes.map(({ label, time_change_ps: change, relative_change: relative }) =>
    el(
      "tr",
      {},
      el("th", { scope: "row" }, label),
      el("td", { class: "wide" }, changeBar(change, largest, signed(formatTime)(change))),
      el("td", {}, signed(formatShare)(relative)),
    ),
  );
  return card("Why the time changed", el("table", { class: "plain" }, el("tbody", {}, rows)));
}

/**
 * @param {Diff} diff
 * @returns {GridColumn<OpChange>[]}
 */
function changeColumns({ ops }) {
  const timed = ops.time_change_ps?.[0] !== null;
  const key = timed ? "time_change_ps" : "model_flops_change";
  const format = signed(timed ? formatTime : formatFlops);
  const largest = d3.max(ops[key] ?? [], (change) => Math.abs(change ?? 0)) ?? 0;
  /** @type {GridColumn<OpChange>[]} */
  const rest = timed
    ? [
        numberColumn("work_change_ps", "From work", format, 2),
        numberColumn("speed_change_ps", "From speed", format, 3),
        numberColumn("a_time_ps", "A", formatTime, 5),
        numberColumn("b_time_ps", "B", formatTime, 4),
        { ...numberColumn("model_flops_change", "FLOPs", signed(formatFlops), 6), width: 106 },
      ]
    : [
        numberColumn("a_model_flops", "A's FLOPs", formatFlops, 3),
        numberColumn("b_model_flops", "B's FLOPs", formatFlops, 2),
      ];
  return [
    textColumn("name", "Op"),
    {
      ...textColumn("status", "Status", 1),
      width: 150,
      stretch: 2,
      cell: ({ status, recomputation }) => status + (recomputation ? ", recomputed" : ""),
    },
    pathColumn("place", "Scope or shapes", 7),
    { key, title: "Change", width: 150, cell: (op) => changeBar(op[key], largest, format(op[key])) },
    ...rest,
  ];
}

/**
 * @param {Diff} diff
 * @returns {View}
 */
export function diffPage(diff) {
  const ops = tableView({
    label: "Ops that differ",
    filename: "diff.csv",
    table: diff.ops,
    columns: changeColumns(diff),
    searched: ["name", "status", "category", "scope"],
    firstSort: "",
  });
  const content = el(
    "div",
    { class: "column" },
    notices(diff, "Warning"),
    el("p", { class: "card verdict" }, diff.verdict),
    el(
      "div",
      { class: "cards halves" },
      figuresCard(diff.shown_figures),
      sizeOf(diff.causes) > 0 && causesCard(diff.causes),
    ),
    sizeOf(diff.ops) > 0 && ops.element,
    notices(diff, "Note"),
  );
  return { element: el("main", {}, content), update: ops.update };
}
