// Unpacks the timeline's data into rows, in each of which the slices are in order and do not overlap.

const COLOUR_OF_CATEGORY = new Map([
  ["kernel", "kernel"],
  ["command buffer", "kernel"],
  ["transfer", "transfer"],
  ["scope", "scope"],
  ["task", "task"],
  ["task piece", "task"],
]);

function makeSlice(begin, duration, name, category, isCritical = false, packed = [], leaving = [], entering = []) {
  const colour = COLOUR_OF_CATEGORY.get(category) ?? "other";
  const end = begin + (duration ?? 0);
  return { begin, end, duration, name, category, colour, isCritical, packed, leaving, entering, row: 0 };
}

/** Each slice goes into the first row that is free, which for nested slices is the one below their parent's. */
function stacked(slices, label, mostRows = Infinity) {
  const rows = [];
  for (const slice of slices) {
    let row = rows.find((candidate) => candidate.slices.at(-1).end <= slice.begin);
    if (!row && rows.length >= mostRows) continue;
    if (!row) rows.push((row = { label: rows.length === 0 ? label : null, slices: [] }));
    row.slices.push(slice);
  }
  return rows;
}

function trackRows(track, strings) {
  const slices = track.slices.map(([begin, duration, name, category, isCritical, packed, leaving, entering]) =>
    makeSlice(begin, duration, strings[name], strings[category], isCritical, packed, leaving, entering));
  return stacked(slices, track.tid === null ? track.name : `${track.name || "Thread"} ${track.tid}`);
}

/** Each reading is a slice, which is as high as its share of the highest. */
function sensorRow([label, readings]) {
  const highest = readings.reduce((most, [, , value]) => Math.max(most, value), 1);
  const slices = readings.map(([begin, duration, value]) =>
    ({ ...makeSlice(begin, duration, `${value}`, label), level: Math.max(value / highest, 0.05) }));
  return { label, slices };
}

function timelineRows({ strings, iterations, path, processes, tracks, sensors }) {
  const repeats = iterations.map(([begin, duration, number]) =>
    makeSlice(begin, duration, `iteration ${number}`, "iteration"));
  const steps = path.map(([begin, duration, name, kind]) =>
    makeSlice(begin, duration, strings[name], strings[kind], true));
  // A host that runs far ahead of its device has any number of iterations under way.
  const rows = [...stacked(repeats, "Iterations", 2), ...stacked(steps, "Critical path")];
  tracks.forEach((track, i) => {
    if (processes.length > 1 && track.process !== tracks[i - 1]?.process)
      rows.push({ label: processes[track.process], isHeading: true, slices: [] });
    rows.push(...trackRows(track, strings));
  });
  rows.push(...sensors.map(sensorRow));
  rows.forEach((row, i) => row.slices.forEach((slice) => (slice.row = i)));
  return rows;
}

/** Gives a function from a slice to its arrows, each as {from, to}. */
function arrowFinder(rows) {
  const [sources, targets] = [new Map(), new Map()];
  for (const slice of rows.flatMap((row) => row.slices)) {
    for (const id of slice.leaving) sources.set(id, slice);
    for (const id of slice.entering) targets.set(id, slice);
  }
  return ({ leaving, entering }) =>
    [...leaving, ...entering].map((id) => ({ from: sources.get(id), to: targets.get(id) }));
}

/** The position of the first slice that ends at `time` or later. */
function firstEndingAfter(slices, time) {
  let [low, high] = [0, slices.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (slices[middle].end < time) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** As [label, text]. */
function detailsOf(slice, strings) {
  const details = new Map([["kind", slice.category], ["start", formatInstant(slice.begin, 1)]]);
  details.set("duration", formatTime(slice.duration));
  for (const [position, number, text] of slice.packed) {
    const key = strings[position];
    const unit = key.endsWith("_ns") ? "nanoseconds" : key === "bytes" ? "bytes" : "count";
    details.set(wordsOf(key), number === null ? strings[text] : formatValue(number, unit));
  }
  if (slice.isCritical) details.set("critical path", "yes");
  return [...details];
}
