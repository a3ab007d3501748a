// The page, from top to bottom. A section that gives null has nothing to say, and is left out.

const COLOUR_OF_CAUSE = {
  device: "kernel",
  host: "transfer",
  build: "scope",
  user_event: "task",
  dependency: "critical",
  launch: "muted",
  unknown: "other",
  unrecorded: "other",
};

const titled = (title, content) => content && [html("h3", {}, title), content];
const hasNamedRows = (table) => table.rows.some(([name]) => name !== "(no scope)");
const figuresOf = (report) => Object.fromEntries(report.figures.map(({ column, value }) => [column.key, value]));

function pageHeader(data) {
  const programs = [...new Set(recordsOf(data.processes).map((process) => process.title))];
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
  const said = new Set();
  const isBlank = ({ verdict }) => verdict === "added" || verdict === "removed";
  return [
    hint("A ratio is after over before, with an interval that allows for noise between runs. The total is the steady " +
      `state's wall time${kernels.per === "run" ? "" : ` for one ${kernels.per}`}. Other times are for one launch or call.`),
    html("aside", { id: "totals" }, tableView(kernels.totals)),
    parts.map(([title, { table, warnings }]) => titled(title, [
      warnings.filter((warning) => !said.has(warning) && said.add(warning)).map((warning) => note(warning)),
      tableView(table, { isBlank }),
    ])),
  ];
}

function timeBar({ wall, account }) {
  const times = new Map();
  for (const { cause, total_ns } of recordsOf(account)) times.set(cause, (times.get(cause) ?? 0) + total_ns);
  const piece = ([cause, time]) => html("span", { style: `flex: ${time / wall}; background: var(--${COLOUR_OF_CAUSE[cause]})` });
  return [
    html("div", { class: "stack" }, [...times].map(piece)),
    legend([...times].map(([cause, time]) => [`${wordsOf(cause)} ${formatValue(time / wall, "fraction")}`, COLOUR_OF_CAUSE[cause]])),
  ];
}

function summarySection({ explanation, commands, calls, processes }) {
  if (calls === 0) return note("This trace holds no OpenCL calls, so there is nothing to time or explain.");
  const figures = figureList([
    [processes.rows.length > 1 ? "Wall time, summed over the processes" : "Wall time", formatTime(explanation.wall)],
    ...recordsOf(explanation.phases).filter(({ total_ns }) => total_ns > 0)
      .map(({ phase, total_ns }) => [phase[0].toUpperCase() + phase.slice(1), formatTime(total_ns)]),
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
  if (findings.length === 0)
    return explanation.span === null ? null : html("p", {}, "No change that kernlap knows of would save 5%.");
  const articles = findings.map(({ title, phase, saving_ns: saving, assumption, evidence, advice, log }, i) =>
    html("article", { class: "finding" },
      html("h3", {}, html("span", {}, title), html("span", {}, phase === "steady" ? "steady state" : "start-up")),
      saving !== null && html("p", {}, html("span", { class: "muted" }, "Predicted saving: "),
        `${formatTime(saving)} (${formatValue(saving / explanation.wall, "fraction")}) ${assumption}.`),
      html("p", {}, evidence),
      log !== null && html("p", { style: "white-space: pre-wrap; font-family: monospace" }, log.replaceAll("\\n", "\n")),
      explanation.sites[i].map((site) => html("p", { class: "site" }, html("span", { class: "muted" }, "At: "), site)),
      html("p", {}, html("span", { class: "muted" }, "Try: "), advice)));
  return [articles, explanation.hint !== "" && hint(explanation.hint)];
}

function sourceSection({ stacks }) {
  if (!stacks) return null;
  const isBlank = (site) => site.count === 0;
  return [
    titled(stacks.sites.title, tableView(stacks.sites.table, { isBlank })),
    titled("Device time, under the stacks that enqueued it", flameGraph(stacks, 0, "device-flames")),
    titled("Idle time, under what the host was doing", flameGraph(stacks, 1, "idle-flames")),
    hint("Click a frame to fill the width with it, and one above it to go back. Between OpenCL calls, samples share out " +
      "the idle time, so those widths are estimates."),
    stacks.gaps && titled(stacks.gaps.title, tableView(stacks.gaps.table)),
  ];
}

function timelineSection({ begin, timeline, span, calls }) {
  if (timeline.tracks.length === 0) return calls === 0 ? null : note("Nothing happened between --from and --to.");
  const [first, last] = [Math.max(timeline.from, begin), Math.min(timeline.to, begin + span)];
  const view = new TimelineView(timeline, first, last);
  const [from, to] = [first, last].map((time) => formatInstant(time, (last - first) / 100));
  const extent = `shows ${from} to ${to} of a trace of ${formatTime(span)}. The rest of this page covers all of it.`;
  return [
    timeline.isCut
      ? note(`To keep this page small, the timeline ${extent} For another part, export with --from and --to. ` +
          "For the whole run, export a .pftrace and open it in Perfetto.")
      : (first > begin || last < begin + span) && note(`The timeline ${extent}`),
    view.toolbar(),
    view.scroller,
    legend([["kernel", "kernel"], ["transfer", "transfer"], ["scope", "scope"], ["CPU task", "task"],
      ["API call or other", "other"], ["underlined: on the critical path", "critical"]]),
    hint("Drag to move. Click the timeline, then zoom with the wheel or W and S, and move with A and D. " +
      "Double-click a slice to fill the view."),
  ];
}

function causesSection({ explanation: { span, account, devices, pathTotals } }) {
  if (span === null) return null;
  return [
    titled("Where the wall time went", tableView(account)),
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
    ["comparison", "Comparison", comparisonSection(data)],
    ["findings", "Findings", findingsSection(data)],
    ["summary", "Summary", summarySection(data)],
    ["warnings", "Warnings", warningsSection(data)],
    ["model", "Model", modelSection(data)],
    ["device", "Device work", reportsSection(data.kernels, data.transfers, data.queues)],
    ["layers", "Layers", layersSection(data)],
    ["source", "Source", sourceSection(data)],
    ["timeline", "Timeline", timelineSection(data)],
    ["causes", "Causes", causesSection(data)],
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
