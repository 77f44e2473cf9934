// The warnings and notes of a run or a comparison.

import { rowsOf } from "./data.js";
import { el, prose } from "./dom.js";

/**
 * Warnings belong above the figures that they qualify, and notes below.
 * @param {Notes} notes
 * @param {"Warning" | "Note"} kind
 */
export function notices({ diagnostics }, kind) {
  return rowsOf(diagnostics)
    .filter((row) => row.is_note === (kind === "Note"))
    .map(({ message }) =>
      el("p", { class: `notice ${kind.toLowerCase()}` }, el("strong", {}, `${kind}: `), prose(message)),
    );
}
