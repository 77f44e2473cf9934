// A table that can be searched, sorted and downloaded.

import { downloadCsv } from "./csv.js";
import { rowAt, sizeOf } from "./data.js";
import { button, el } from "./dom.js";
import { formatCount, plural } from "./format.js";
import { Grid } from "./grid.js";
import { getState, setState } from "./state.js";

/**
 * Unknown values go last in either direction, and ties keep their order.
 * @param {number[]} ids
 * @param {unknown[]} values
 * @param {boolean} isText
 * @param {boolean} descending
 */
function sortRows(ids, values, isText, descending) {
  const keys = values.map((value) => (isText ? String(value).toLowerCase() : Number(value)));
  const order = descending ? d3.descending : d3.ascending;
  const known = ids.filter((id) => values[id] !== null).sort((a, b) => order(keys[a], keys[b]));
  return known.concat(ids.filter((id) => values[id] === null));
}

/**
 * @template Row
 * @param {object} options
 * @param {string} options.label
 * @param {string} options.filename
 * @param {Table<Row>} options.table
 * @param {GridColumn<Row>[]} options.columns
 * @param {(keyof Row & string)[]} options.searched
 * @param {string} options.firstSort As in the fragment: a key, after "-" for descending.
 * @param {() => Maybe<number>} [options.selected]
 * @param {(id: number) => void} [options.onSelect]
 * @returns {View}
 */
export function tableView({ label, filename, table, columns, searched, firstSort, selected, onSelect }) {
  const data = /** @type {Record<string, unknown[]>} */ (table);
  const all = d3.range(sizeOf(table));
  const search = el("input", {
    type: "search",
    "aria-label": "Search",
    placeholder: `Search ${searched.join(", ").replaceAll("_", " ")}`,
  });
  const count = el("span", { class: "muted", role: "status" });
  const currentSort = () => {
    const text = getState("sort") ?? firstSort;
    const column = columns.find(({ key }) => key === text.replace(/^-/, ""));
    return { key: column?.key ?? "", isText: Boolean(column?.stretch), descending: text.startsWith("-") };
  };
  const grid = new Grid({
    label,
    columns,
    rowOf: (id) => rowAt(table, id),
    onMove: onSelect,
    onSort(key) {
      const sort = currentSort();
      const descending = key === sort.key ? !sort.descending : !columns.find((column) => column.key === key)?.stretch;
      setState({ sort: (descending ? "-" : "") + key });
    },
  });
  /** @type {string[] | undefined} */
  let texts;
  let ids = all;
  let listedFor = "";

  search.addEventListener("input", () => setState({ q: search.value || null }));
  const download = button({ class: "action end" }, () => downloadCsv(filename, data, ids), "Download CSV");
  return {
    element: el(
      "section",
      { class: "card fills" },
      el("div", { class: "toolbar" }, search, count, download),
      grid.element,
    ),
    update() {
      const query = getState("q") ?? "";
      const sort = currentSort();
      const wanted = JSON.stringify([query, sort]);
      if (wanted !== listedFor) {
        listedFor = wanted;
        if (search.value !== query) search.value = query;
        ids = all;
        for (const word of query.toLowerCase().split(" ").filter(Boolean)) {
          const lines = (texts ??= all.map((id) =>
            searched
              .map((key) => data[key][id] ?? "")
              .join(" ")
              .toLowerCase(),
          ));
          ids = ids.filter((id) => lines[id].includes(word));
        }
        if (sort.key && ids.length > 0) ids = sortRows(ids, data[sort.key], sort.isText, sort.descending);
        count.textContent = (query ? `${formatCount(ids.length)} of ` : "") + plural(all.length, "row");
        grid.element.scrollTop = 0;
        grid.showSort(sort);
        grid.setRows(ids);
      }
      if (selected) grid.select(selected());
    },
  };
}
