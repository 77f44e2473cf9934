// Unpacks the sections of data that the file holds, each when first needed.

/** @type {Map<string, Promise<unknown>>} */
const unpacked = new Map();

/** @param {string} name */
function unpack(name) {
  const packed = atob(document.getElementById(`data-${name}`)?.textContent ?? "");
  const bytes = new Uint8Array(packed.length);
  for (let i = 0; i < packed.length; ++i) bytes[i] = packed.charCodeAt(i);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

/**
 * @template {keyof Sections} Name
 * @param {Name} name
 */
export function load(name) {
  if (!unpacked.has(name)) unpacked.set(name, unpack(name));
  return /** @type {Promise<Sections[Name]>} */ (unpacked.get(name));
}

/** @param {object} table */
export function sizeOf(table) {
  return /** @type {unknown[] | undefined} */ (Object.values(table)[0])?.length ?? 0;
}

/**
 * @template Row
 * @param {Table<Row>} table
 * @param {number} index
 */
export function rowAt(table, index) {
  const row = /** @type {Row} */ ({});
  for (const key in table) row[key] = /** @type {Row[typeof key][]} */ (table[key])[index];
  return row;
}

/**
 * @template Row
 * @param {Table<Row>} table
 */
export function rowsOf(table) {
  return d3.range(sizeOf(table)).map((index) => rowAt(table, index));
}
