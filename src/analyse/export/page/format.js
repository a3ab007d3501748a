// Numbers as text, to the same three digits as in the terminal.

const TIME_UNITS = ["ns", "µs", "ms", "s"];
const BYTE_UNITS = ["B", "kB", "MB", "GB", "TB", "PB"];

function withUnit(value, units) {
  if (value === null) return "unknown";
  let unit = 0;
  for (; Math.abs(value) >= 999.5 && unit + 1 < units.length; ++unit) value /= 1000;
  const decimals = unit === 0 || value >= 99.95 ? 0 : value < 9.995 ? 2 : 1;
  return `${value.toFixed(decimals)} ${units[unit]}`;
}

const formatTime = (nanoseconds) => withUnit(nanoseconds, TIME_UNITS);
const formatBytes = (bytes) => withUnit(bytes, BYTE_UNITS);

/** A point in time, with the digits to tell it from one that is `resolution` away. */
function formatInstant(nanoseconds, resolution) {
  const unit = Math.min(3, Math.floor(Math.log10(Math.max(nanoseconds, resolution, 1)) / 3));
  const decimals = Math.max(0, 3 * unit - Math.floor(Math.log10(Math.max(resolution, 1))));
  return `${(nanoseconds / 1000 ** unit).toFixed(decimals)} ${TIME_UNITS[unit]}`;
}

const WHOLE_NUMBERS = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

function formatValue(value, unit = "count") {
  if (value === null) return "unknown";
  if (typeof value === "string") return value;
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (unit === "nanoseconds") return formatTime(value);
  if (unit === "bytes") return formatBytes(value);
  if (unit === "bytes_per_second") return `${formatBytes(value)}/s`;
  if (unit === "fraction") return `${(100 * value).toFixed(value >= 0.9995 ? 0 : 1)}%`;
  return Number.isInteger(value) || value >= 100 ? WHOLE_NUMBERS.format(value) : value.toPrecision(3);
}

const counted = (count, noun) => `${formatValue(count)} ${noun}${count === 1 ? "" : "s"}`;

/** "queued_to_start_ns" as "queued to start". */
const wordsOf = (key) => key.replace(/_ns$/, "").replaceAll("_", " ");
