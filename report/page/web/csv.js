// Saves rows as a CSV file, as `--format csv` would write them.

import { el } from "./dom.js";

/** @param {unknown} value */
function csvField(value) {
  if (typeof value !== "string") return value === null ? "" : String(value);
  // A spreadsheet would run these as formulas.
  const text = /^\s*[=+\-@]/.test(value) ? `'${value}` : value;
  return /[,;"]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/**
 * @param {string} filename
 * @param {Record<string, unknown[]>} columns
 * @param {number[]} ids The rows, in order.
 */
export function downloadCsv(filename, columns, ids) {
  const values = Object.values(columns);
  const lines = [Object.keys(columns).join(), ...ids.map((id) => values.map((column) => csvField(column[id])).join())];
  const href = URL.createObjectURL(new Blob([lines.join("\n"), "\n"], { type: "text/csv" }));
  el("a", { href, download: filename }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
