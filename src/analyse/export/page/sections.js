// The page, from top to bottom. A section that gives null has nothing to say, and is left out.

const COLOUR_OF_CAUSE = {
  host: "transfer",
  build: "scope",
  user_event: "task",
  dependency: "critical",
  launch: "muted",
  unknown: "other",
};

const titled = (title, content) => content && [html("h3", {}, title), content];
const hasNamedRows = (table) => table.rows.some(([name]) => name !== "(no scope)");
const figuresOf = (report) => Object.fromEntries(report.figures.map(({ column, value }) => [column.key, value]));

function pageHeader(data) {
  const programs = [...new Set(recordsOf(data.processes).map((process) => process.name))];
  const subject = data.model ? figuresOf(data.model).model.split("/").at(-1) : programs.slice(0, 3).join(", ");
  document.title = `${subject || data.name} · kernlap`;
  const facts = [
    ...recordsOf(data.devices).map((device) => device.name),
    data.processes.rows.length > 1 && `${data.processes.rows.length} processes`,
    counted(data.commands, "command"),
    `trace ${data.name}`,
  ];
  return [
    html("h1", {}, subject || data.name),
    html("p", { class: "muted" }, facts.filter(Boolean).join(" · ")),
    data.comparison && note(`Before is the first trace, ${data.comparison.before}. After is the second, ${data.name}. ` +
      "Apart from the comparison, this page shows the second."),
  ];
}

function warningsSection({ warnings }) {
  return warnings.length === 0 ? null : warnings.map((warning) => note(warning));
}

function comparisonSection({ comparison }) {
  if (!comparison) return null;
  const { kernels, layers, transfers } = comparison;
  const parts = [["Kernels", kernels], ["Layers", layers], ["Transfers", transfers]]
    .filter(([, { table }]) => hasNamedRows(table));
  if (parts.length === 0) return note("Neither trace has a kernel, layer or transfer to compare.");
  const said = new Set();
  const isBlank = ({ verdict }) => verdict === "added" || verdict === "removed";
  return [
    hint("Times are typical ones, for one launch or call. A ratio is after over before, with an interval that allows " +
      "for noise between runs."),
    parts.map(([title, { table, warnings }]) => titled(title, [
      warnings.filter((warning) => !said.has(warning) && said.add(warning)).map((warning) => note(warning)),
      tableView(table, { isBlank }),
    ])),
  ];
}

function timeBar({ span, busy, idle }) {
  const parts = [
    { label: "busy", time: busy, colour: "kernel" },
    ...recordsOf(idle).map(({ cause, total_ns }) =>
      ({ label: `idle: ${wordsOf(cause)}`, time: total_ns, colour: COLOUR_OF_CAUSE[cause] })),
  ].filter(({ time }) => time > 0);
  const piece = ({ time, colour }) => html("span", { style: `flex: ${time / span}; background: var(--${colour})` });
  return [
    html("div", { class: "stack" }, parts.map(piece)),
    legend(parts.map(({ label, time, colour }) => [`${label} ${formatValue(time / span, "fraction")}`, colour])),
  ];
}

function summarySection({ explanation, commands, calls, span, processes }) {
  if (calls === 0) return note("This trace holds no OpenCL calls, so there is nothing to time or explain.");
  const figures = figureList([
    ["Whole trace", formatTime(span)],
    ["Before the first enqueue", formatTime(explanation.setup)],
    ["Device span", formatTime(explanation.span)],
    ["Device busy", formatTime(explanation.busy)],
    ["kernlap's own time", formatTime(explanation.overhead)],
  ]);
  if (explanation.span === null) {
    const isSampled = recordsOf(processes).some((process) => process.sample_one_in > 1);
    const untimed = isSampled ? "Only a sample of the commands was timed" : "No command has usable timestamps";
    const reason = commands === 0 ? "The program enqueued no commands" : untimed;
    return [figures, note(`${reason}, so busy and idle time are unknown. Counts and host times are still right.`)];
  }
  const histogramOf = (_, i) => explanation.latencies[i];
  return [figures, timeBar(explanation), titled("Iterations", tableView(explanation.iterations, { histogramOf }))];
}

function findingsSection({ explanation }) {
  const findings = recordsOf(explanation.findings);
  if (findings.length === 0) return explanation.span === null ? null : html("p", {}, "Nothing stands out.");
  return findings.map(({ title, at_stake_ns: time, share, evidence, advice }) => {
    const ofSpan = share === null ? "" : ` (${formatValue(share, "fraction")})`;
    return html("article", { class: "finding" },
      html("h3", {}, html("span", {}, title), time !== null && html("span", {}, `${formatTime(time)} at stake${ofSpan}`)),
      html("p", {}, evidence),
      html("p", {}, html("span", { class: "muted" }, "Try: "), advice));
  });
}

function timelineSection({ timeline, span, calls }) {
  if (timeline.tracks.length === 0) return calls === 0 ? null : note("Nothing happened between --from and --to.");
  const [first, last] = [timeline.from, Math.min(timeline.to, span)];
  const view = new TimelineView(timeline, first, last);
  const [from, to] = [first, last].map((time) => formatInstant(time, (last - first) / 100));
  const extent = `shows ${from} to ${to} of a trace of ${formatTime(span)}. The rest of this page covers all of it.`;
  return [
    timeline.isCut
      ? note(`To keep this page small, the timeline ${extent} For another part, export with --from and --to. ` +
          "For the whole run, export a .pftrace and open it in Perfetto.")
      : (first > 0 || last < span) && note(`The timeline ${extent}`),
    view.toolbar(),
    view.scroller,
    legend([["kernel", "kernel"], ["transfer", "transfer"], ["scope", "scope"], ["CPU task", "task"],
      ["API call or other", "other"], ["underlined: on the critical path", "critical"]]),
    hint("Drag to move. Click the timeline, then zoom with the wheel or W and S, and move with A and D. " +
      "Double-click a slice to fill the view."),
  ];
}

function causesSection({ explanation: { span, idle, devices, pathTotals } }) {
  if (span === null) return null;
  const causes = { ...idle, rows: idle.rows.filter((_, i) => recordsOf(idle)[i].total_ns > 0) };
  return [
    titled("Why the device was idle", tableView(causes)),
    devices.rows.length > 1 && titled("Each device and process", tableView(devices)),
    titled("The critical path", tableView(pathTotals, { keys: ["name", "kind", "count", "total_ns", "share"] })),
  ];
}

function modelSection({ model }) {
  if (!model) return null;
  const figures = figuresOf(model);
  const keys = ["name", "type", "status", "inference_ns", "host_ns", "share", "gflops", "of_peak_operations",
    "gbytes_per_second", "of_peak_bytes", "outputs"];
  const headings = { of_peak_operations: "of peak", of_peak_bytes: "of peak" };
  return [
    figureList([
      ["Latency, median", formatTime(figures["latency_ns/median"])],
      ["Latency, p99", formatTime(figures["latency_ns/p99"])],
      ["Device time per inference", formatTime(figures.inference_ns)],
      ["Inferences", formatValue(figures.inferences)],
      ["Device memory", formatBytes(figures.device_bytes)],
    ]),
    titled("Roofline", rooflineChart(recordsOf(model.table), figures.peak_gflops, figures.peak_gbytes_per_second)),
    titled(model.title, tableView(model.table, { keys, headings, isBlank: (layer) => layer.engine === null })),
  ];
}

function layersSection({ layers, parents }) {
  if (!hasNamedRows(layers.table)) return null;
  const isBlank = (layer, { key }) => layer[key] === null && (key === "host_ns" ? layer.calls : layer.count) === 0;
  return titled(`${layers.title}, over the whole run`, tableView(layers.table, { parents: new Map(parents), isBlank }));
}

function reportsSection(...subjects) {
  const parts = subjects.map(({ report, histograms }) => {
    const byName = new Map(histograms);
    const table = tableView(report.table, { histogramOf: ({ name }) => byName.get(name) });
    const figures = report.figures.map(({ column, value }) =>
      `${column.heading || wordsOf(column.key)}: ${formatValue(value, column.unit)}`);
    return titled(report.title, table && [table, figures.length > 0 && hint(figures.join(" · "))]);
  });
  return parts.some(Boolean) ? parts : null;
}

function runSection({ devices, processes, ranks }) {
  if (processes.rows.length === 0) return null;
  const deviceKeys = ["name", "platform", "driver_version", "commands", "timed", "busy_ns", "clock_error_ns"];
  return [
    titled("Devices", tableView(devices, { keys: deviceKeys })),
    processes.rows.length > 1 && reportsSection(ranks),
    titled("Processes", tableView(processes, { keys: ["name", "pid", "host", "rank", "exited", "command_line"] })),
  ];
}

function buildPage(data) {
  const sections = [
    ["warnings", "Warnings", warningsSection(data)],
    ["comparison", "Comparison", comparisonSection(data)],
    ["summary", "Summary", summarySection(data)],
    ["findings", "Findings", findingsSection(data)],
    ["timeline", "Timeline", timelineSection(data)],
    ["model", "Model", modelSection(data)],
    ["causes", "Causes", causesSection(data)],
    ["device", "Device work", reportsSection(data.kernels, data.transfers, data.queues)],
    ["layers", "Layers", layersSection(data)],
    ["host", "Host work", reportsSection(data.api, data.tasks, data.builds, data.memory)],
    ["run", "The run", runSection(data)],
  ].filter(([, , content]) => content);
  const place = (selector, children) => fill(document.querySelector(selector), {}, children);
  place("header", pageHeader(data));
  place("nav", sections.map(([id, title]) => html("a", { href: `#${id}` }, title)));
  place("main", sections.map(([id, title, content]) => html("section", { id }, html("h2", {}, title), content)));
  place("footer", [`Written by kernlap ${data.version}.`]);
}

buildPage(JSON.parse(document.getElementById("data").textContent));
