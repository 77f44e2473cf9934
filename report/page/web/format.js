// Quantities as the command prints them (utils/units.cc). Unknown is "?".

/** @typedef {(value: Maybe<Count> | undefined) => string} Formatter */

/**
 * @param {(value: number) => string} format
 * @returns {Formatter}
 */
function ifKnown(format) {
  return (value) => (value === null || value === undefined ? "?" : format(Number(value)));
}

/**
 * @param {number} value
 * @param {string[]} units Each a thousand times the last.
 * @param {boolean} keepWhole Whether 12 of the first unit is "12", not "12.0".
 */
function scaled(value, units, keepWhole) {
  let step = 0;
  for (; value >= 999.5 && step < units.length - 1; ++step) value /= 1000;
  const whole = value >= 99.95 || value === 0 || (keepWhole && step === 0 && Number.isInteger(value));
  return `${value.toFixed(whole ? 0 : value >= 9.995 ? 1 : 2)} ${units[step]}`.trim();
}

/** @param {string} unit */
export function formatSi(unit) {
  const units = ["", ..."kMGTPEZY"].map((prefix) => prefix + unit);
  return ifKnown((value) => scaled(value, units, true));
}

export const formatFlops = formatSi("FLOP");
export const formatBytes = formatSi("B");
export const formatRate = formatSi("FLOP/s");
export const formatBandwidth = formatSi("B/s");
export const formatTime = ifKnown((value) => scaled(value, ["ps", "ns", "us", "ms", "s"], false));

export const formatShare = ifKnown((share) => {
  const percent = share * 100;
  if (percent === 0) return "0%";
  if (percent < 1e-4) return "<0.0001%";
  return `${percent < 0.1 ? Number(percent.toPrecision(2)) : percent.toFixed(1)}%`;
});

const grouping = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
export const formatCount = ifKnown((value) => grouping.format(value));
export const formatNumber = ifKnown((value) =>
  value >= 100 ? grouping.format(value) : String(Number(value.toPrecision(3))),
);

/**
 * For a difference.
 * @param {Formatter} format
 */
export function signed(format) {
  return ifKnown((value) => (value === 0 ? "0" : (value > 0 ? "+" : "-") + format(Math.abs(value))));
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function plural(count, noun) {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}
