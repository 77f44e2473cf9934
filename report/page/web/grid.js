// A table of any length: only the rows in sight exist as elements.

import { button, el, fill } from "./dom.js";

const ROW_HEIGHT = 28; // In pixels, as in page.css.
const SPARE_ROWS = 8;
let gridCount = 0;

/**
 * @template Row
 * @typedef {object} GridOptions
 * @property {string} label
 * @property {GridColumn<Row>[]} columns
 * @property {(id: number) => Row} rowOf
 * @property {boolean} [isTree]
 * @property {(id: number) => void} [onMove] The keyboard or a click reached a row.
 * @property {(id: number) => void} [onActivate] A click, Enter or Space.
 * @property {(id: number, key: string) => void} [onSideways] The left or right arrow.
 * @property {(id: Maybe<number>) => void} [onHover]
 * @property {(key: string) => void} [onSort]
 * @property {(element: HTMLElement, id: number) => void} [decorate]
 */

/** @template Row */
export class Grid {
  /** @type {GridOptions<Row>} */
  #options;
  /** @type {GridColumn<Row>[]} */
  #shown = [];
  /** @type {number[]} */
  #ids = [];
  /** @type {Map<number, HTMLElement>} By position. */
  #drawn = new Map();
  /** @type {Maybe<number>} */
  #selected = null;
  /** @type {Maybe<number>} */
  #marked = null;
  #sort = { key: "", descending: true };
  #mustScroll = false;
  #name = `grid${++gridCount}`;
  #head = el("div", { class: "head", role: "row", "aria-rowindex": 1 });
  #body = el("div", { class: "body", role: "rowgroup" });

  /** @param {GridOptions<Row>} options */
  constructor(options) {
    this.#options = options;
    this.element = el(
      "div",
      { class: "grid", role: options.isTree ? "treegrid" : "grid", tabindex: 0, "aria-label": options.label },
      this.#head,
      this.#body,
    );
    this.element.addEventListener("scroll", () => this.#draw(), { passive: true });
    this.element.addEventListener("keydown", (event) => this.#onKey(event));
    this.#body.addEventListener("click", (event) => {
      const id = this.#idAt(event);
      if (id === null) return;
      this.#moveTo(id);
      options.onActivate?.(id);
    });
    this.#body.addEventListener("mouseover", (event) => options.onHover?.(this.#idAt(event)));
    this.#body.addEventListener("mouseleave", () => options.onHover?.(null));
    new ResizeObserver(() => {
      this.#fitColumns();
      this.#draw();
    }).observe(this.element);
  }

  /**
   * Draws the rows anew, whether or not they are others.
   * @param {number[]} ids
   */
  setRows(ids) {
    this.#ids = ids;
    this.#body.style.height = `${ids.length * ROW_HEIGHT}px`;
    this.element.setAttribute("aria-rowcount", String(ids.length + 1));
    this.#clear();
    this.#draw();
  }

  /**
   * Scrolls to the row if it was not selected already.
   * @param {Maybe<number>} id
   */
  select(id) {
    this.#mustScroll ||= id !== this.#selected;
    this.#selected = id;
    this.#draw();
  }

  /**
   * Shows a row as if the pointer were on it.
   * @param {Maybe<number>} id
   */
  mark(id) {
    this.#marked = id;
    this.#draw();
  }

  /** @param {{key: string, descending: boolean}} sort */
  showSort(sort) {
    this.#sort = sort;
    this.#shown.forEach(({ key }, i) => {
      const order = sort.descending ? "descending" : "ascending";
      this.#head.children[i].setAttribute("aria-sort", key === sort.key ? order : "none");
    });
  }

  #clear() {
    this.#drawn.clear();
    fill(this.#body);
  }

  #fitColumns() {
    const room = this.element.clientWidth;
    const shown = [...this.#options.columns];
    // On a phone, a name gives way so that two figures fit beside it.
    while (d3.sum(shown, (column) => Math.min(column.width, room * 0.45)) > room) {
      const least = d3.greatest(shown, (column) => column.drop ?? 0);
      if (!least?.drop) break;
      shown.splice(shown.indexOf(least), 1);
    }
    if (room === 0 || shown.length === this.#shown.length) return;
    this.#shown = shown;
    const tracks = shown.map(({ width, stretch }) => (stretch ? `minmax(0,${stretch}fr)` : `${width}px`));
    this.element.style.setProperty("--columns", tracks.join(" "));
    const { onSort } = this.#options;
    fill(
      this.#head,
      shown.map(({ key, title, hint, stretch }) =>
        el(
          "div",
          { role: "columnheader", class: stretch ? "text" : null, title: hint },
          onSort ? button({}, () => onSort(key), title) : title,
        ),
      ),
    );
    if (onSort) this.showSort(this.#sort);
    this.#clear();
  }

  #scrollToSelected() {
    const position = this.#selected === null ? -1 : this.#ids.indexOf(this.#selected);
    this.#mustScroll = false;
    if (position < 0) return;
    const top = position * ROW_HEIGHT;
    const room = this.element.clientHeight - this.#head.offsetHeight - ROW_HEIGHT;
    this.element.scrollTop = Math.min(top, Math.max(this.element.scrollTop, top - room));
  }

  #draw() {
    if (this.#shown.length === 0 || !this.element.isConnected) return;
    if (this.#mustScroll) this.#scrollToSelected();
    const { scrollTop, clientHeight } = this.element;
    const first = Math.max(0, Math.floor(scrollTop / ROW_HEIGHT) - SPARE_ROWS);
    const end = Math.min(this.#ids.length, Math.ceil((scrollTop + clientHeight) / ROW_HEIGHT) + SPARE_ROWS);
    for (const [position, row] of this.#drawn) {
      if (position >= first && position < end) continue;
      row.remove();
      this.#drawn.delete(position);
    }
    this.element.removeAttribute("aria-activedescendant");
    // From the end, so that the elements stay in the order of their rows.
    for (let position = end - 1; position >= first; --position) {
      let row = this.#drawn.get(position);
      if (!row) {
        this.#drawn.set(position, (row = this.#makeRow(position)));
        this.#body.insertBefore(row, this.#drawn.get(position + 1) ?? null);
      }
      const selected = this.#ids[position] === this.#selected;
      row.setAttribute("aria-selected", String(selected));
      row.classList.toggle("marked", this.#ids[position] === this.#marked);
      if (selected) this.element.setAttribute("aria-activedescendant", row.id);
    }
  }

  /** @param {number} position */
  #makeRow(position) {
    const id = this.#ids[position];
    const data = this.#options.rowOf(id);
    const row = el(
      "div",
      {
        role: "row",
        id: `${this.#name}-${id}`,
        "data-id": id,
        "aria-rowindex": position + 2,
        style: `top:${position * ROW_HEIGHT}px`,
      },
      this.#shown.map(({ key, stretch, cell }) => {
        const content = cell(data);
        const title = stretch && typeof content === "string" ? content : null;
        return el("div", { role: "gridcell", class: stretch ? "text" : null, "data-key": key, title }, content);
      }),
    );
    this.#options.decorate?.(row, id);
    return row;
  }

  /** @param {Event} event */
  #idAt({ target }) {
    const id = target instanceof Element && target.closest("[data-id]")?.getAttribute("data-id");
    return id ? Number(id) : null;
  }

  /** @param {number} id */
  #moveTo(id) {
    this.select(id);
    this.#options.onMove?.(id);
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    if (event.target !== this.element || event.altKey || event.metaKey || this.#ids.length === 0) return;
    const id = this.#selected;
    const page = Math.max(1, Math.floor(this.element.clientHeight / ROW_HEIGHT) - 2);
    /** @type {Record<string, number | undefined>} */
    const moves = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, End: Infinity, Home: -Infinity };
    const move = moves[event.key];
    if (move !== undefined) {
      const position = (id === null ? -1 : this.#ids.indexOf(id)) + move;
      this.#moveTo(this.#ids[Math.max(0, Math.min(position, this.#ids.length - 1))]);
    } else if (id !== null && (event.key === "Enter" || event.key === " ")) {
      this.#options.onActivate?.(id);
    } else if (id !== null && (event.key === "ArrowLeft" || event.key === "ArrowRight")) {
      this.#options.onSideways?.(id, event.key);
    } else {
      return;
    }
    event.preventDefault();
  }
}
