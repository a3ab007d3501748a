// A model's layers against the device's measured peaks, on logarithmic axes.

const ROOFLINE = { width: 1000, height: 300, left: 56, right: 16, top: 20, bottom: 42 };

/** Covers `values` with whole powers of ten, which run from pixel `from` to pixel `to`. */
function logarithmicAxis(values, from, to) {
  const low = Math.floor(Math.log10(Math.min(...values)));
  const high = Math.max(low + 1, Math.ceil(Math.log10(Math.max(...values))));
  return {
    ticks: Array.from({ length: high - low + 1 }, (_, i) => Number(`1e${low + i}`)),
    place: (value) => from + ((Math.log10(value) - low) / (high - low)) * (to - from),
  };
}

function rooflinePoint(layer, x, y) {
  const details = [
    ["operator", layer.type],
    ["device time", `${formatTime(layer.inference_ns)} (${formatValue(layer.share, "fraction")})`],
    ["GFLOP/s", `${formatValue(layer.gflops)} (${formatValue(layer.of_peak_operations, "fraction")} of peak)`],
    ["GB/s", `${formatValue(layer.gbytes_per_second)} (${formatValue(layer.of_peak_bytes, "fraction")} of peak)`],
  ];
  return svg("circle", {
    cx: x,
    cy: y,
    r: 3 + 18 * Math.sqrt(layer.share ?? 0),
    onpointermove: (event) => tooltip.show(event, layer.name, details),
    onpointerleave: () => tooltip.hide(),
  });
}

function rooflineChart(allLayers, peakGflops, peakGbytes) {
  const layers = allLayers.filter((layer) => layer.gflops > 0 && layer.bytes > 0).sort((a, b) => b.share - a.share);
  if (!(peakGflops > 0 && peakGbytes > 0)) return note("There is no roofline, because the device's peaks are unknown.");
  if (layers.length === 0) return note("There is no roofline, because no convolution or matrix product was timed.");

  const { width, height, left, right, top, bottom } = ROOFLINE;
  const intensity = (layer) => layer.operations / layer.bytes;
  const ridge = peakGflops / peakGbytes;
  const x = logarithmicAxis([...layers.map(intensity), ridge / 2, ridge * 2], left, width - right);
  const [least, greatest] = [x.ticks[0], x.ticks.at(-1)];
  const y = logarithmicAxis([...layers.map((layer) => layer.gflops), peakGflops, least * peakGbytes], height - bottom, top);
  const roof = [[least, least * peakGbytes], [ridge, peakGflops], [greatest, peakGflops]];
  const label = (text, atX, atY, anchor, transform) =>
    svg("text", { x: atX, y: atY, "text-anchor": anchor, transform }, text);

  const chart = svg("svg", { class: "roofline", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "Roofline" },
    x.ticks.map((tick) => [
      svg("line", { x1: x.place(tick), x2: x.place(tick), y1: top, y2: height - bottom }),
      label(String(tick), x.place(tick), height - bottom + 15, "middle"),
    ]),
    y.ticks.map((tick) => [
      svg("line", { x1: left, x2: width - right, y1: y.place(tick), y2: y.place(tick) }),
      label(String(tick), left - 6, y.place(tick) + 4, "end"),
    ]),
    svg("polyline", { points: roof.map(([across, up]) => `${x.place(across)},${y.place(up)}`).join(" ") }),
    label(`peaks: ${formatValue(peakGbytes)} GB/s and ${formatValue(peakGflops)} GFLOP/s`,
      x.place(ridge), y.place(peakGflops) - 7, "middle"),
    label("operations per byte", (left + width) / 2, height - 6, "middle"),
    label("GFLOP/s", (bottom - height - top) / 2, 12, "middle", "rotate(-90)"),
    layers.map((layer) => rooflinePoint(layer, x.place(intensity(layer)), y.place(layer.gflops))));
  return [
    html("div", { class: "table" }, chart),
    hint("Each circle is a convolution or matrix product, and a larger one takes more of the time. " +
      "Under the slope, memory sets the limit; under the flat part, arithmetic does."),
  ];
}
