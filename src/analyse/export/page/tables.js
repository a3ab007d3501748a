// Sortable tables, from any analysis's columns and rows.

const FIRST_ROWS = 25;
const MORE_ROWS = 500;

/** A table's rows as objects, by column key. */
function recordsOf(table) {
  return table.rows.map((row) => Object.fromEntries(table.columns.map((column, i) => [column.key, row[i]])));
}

function histogramChart({ min, max, counts }) {
  const tallest = Math.max(...counts);
  // A lone outlier stays visible beside a bin of thousands.
  const bar = (count, i) => (count === 0 ? "" : `M${4 * i} 18h3v${-Math.max(2, (18 * count) / tallest)}h-3z`);
  const label = `${formatTime(min)} to ${formatTime(max)}, on a logarithmic scale`;
  return svg("svg", { class: "histogram", viewBox: `0 0 ${4 * counts.length} 18`, role: "img" },
    svg("title", {}, label), svg("path", { d: counts.map(bar).join("") }));
}

/** Those of `keys`; or else the ones that a terminal shows, less any that would say nothing. */
function columnsToShow(table, records, keys) {
  if (keys) return keys.map((key) => table.columns.find((column) => column.key === key));
  const saysNothing = ({ key }) => records.every((record) => record[key] === (key === "timed" ? record.count : ""));
  return table.columns.filter((column, i) => i === 0 || (column.heading && !saysNothing(column)));
}

function cellOf(record, column, isBlank) {
  const value = record[column.key];
  const isNumber = column.unit !== "text";
  if (value === null || (value === 0 && isBlank(record, column))) {
    // A time or a share can be unknown. Other values are missing where they do not apply.
    const isUnknown = (column.unit === "nanoseconds" || column.key === "share") && !isBlank(record, column);
    return html("td", { class: isNumber ? "muted number" : "muted" }, isUnknown ? "unknown" : "–");
  }
  const isEstimate = record.estimated && ["total_ns", "share", "mean_ns", "self_ns"].includes(column.key);
  const text = column.key === "pid" ? String(value) : (isEstimate ? "~" : "") + formatValue(value, column.unit);
  if (column.key === "share") return html("td", { class: "number share", style: `--share: ${100 * value}%` }, text);
  if (isNumber) return html("td", { class: "number" }, text);
  if (column.key === "verdict") return html("td", { class: value }, text);
  return html("td", { class: ["meaning", "note"].includes(column.key) ? "text" : "clipped", title: text }, text);
}

const NAME_ORDER = new Intl.Collator("en", { numeric: true });

/** What is unknown comes last in either direction. */
function inOrder(records, { key, direction }) {
  if (!key) return records;
  return [...records].sort(({ [key]: a }, { [key]: b }) => {
    if (a === null || b === null) return (a === null) - (b === null);
    return direction * (typeof a === "string" ? NAME_ORDER.compare(a, b) : a - b);
  });
}

/** Rows that fold under their parents. `parents` maps a row's name to its parent's. */
class Tree {
  constructor(records, parents) {
    const names = new Set(records.map((record) => record.name));
    this.parentOf = (name) => (names.has(parents.get(name)) && parents.get(name) !== name ? parents.get(name) : null);
    this.children = new Map();
    for (const record of records) {
      const parent = this.parentOf(record.name);
      if (!this.children.has(parent)) this.children.set(parent, []);
      this.children.get(parent).push(record);
    }
    this.folded = new Set();
    this.depths = new Map();
  }

  /** Sorts each row's children among themselves. */
  visible(order, parent = null, depth = 0) {
    return inOrder(this.children.get(parent) ?? [], order).flatMap((record) => {
      this.depths.set(record.name, depth);
      return [record, ...(this.folded.has(record.name) ? [] : this.visible(order, record.name, depth + 1))];
    });
  }

  nameCell({ name }, onFold) {
    const parent = this.parentOf(name);
    const isFolded = this.folded.has(name);
    const onclick = () => {
      if (!this.folded.delete(name)) this.folded.add(name);
      onFold();
    };
    const handle = this.children.has(name)
      ? html("button", { onclick, "aria-expanded": String(!isFolded), "aria-label": name }, isFolded ? "▸" : "▾")
      : html("span", { class: "indent" });
    return html("td", { class: "clipped", title: name, style: `padding-left: ${1.1 * this.depths.get(name)}rem` },
      handle, parent === null ? name : name.slice(parent.length + 1));
  }
}

/**
 * keys: the columns to show. headings: in place of the columns' own, by key. histogramOf(record, index): a row's
 * distribution. isBlank(record, column): whether a null or 0 does not apply. parents: makes it a Tree.
 */
function tableView(table, { keys, headings = {}, histogramOf, isBlank = () => false, parents } = {}) {
  const records = recordsOf(table);
  if (records.length === 0) return null;
  const columns = columnsToShow(table, records, keys);
  const histograms = new Map(records.map((record, i) => [record, histogramOf?.(record, i)]));
  const hasHistograms = [...histograms.values()].some(Boolean);
  const tree = parents && new Tree(records, parents);
  const order = { key: null, direction: 1 };
  let limit = FIRST_ROWS;

  const body = html("tbody");
  const more = html("button", { onclick: () => render((limit += MORE_ROWS)) });
  const headers = columns.map((column) =>
    html("th", { class: column.unit !== "text" && "number", scope: "col" },
      html("button", { onclick: () => sortBy(column) }, headings[column.key] ?? (column.heading || wordsOf(column.key)))));

  function sortBy(column) {
    order.direction = order.key === column.key ? -order.direction : column.unit === "text" ? 1 : -1;
    order.key = column.key;
    for (const header of headers) header.removeAttribute("aria-sort");
    headers[columns.indexOf(column)].setAttribute("aria-sort", order.direction > 0 ? "ascending" : "descending");
    render();
  }

  function rowOf(record, position) {
    const onFold = () => {
      render();
      body.rows[position].querySelector("button").focus();
    };
    const cells = columns.map((column, i) =>
      tree && i === 0 ? tree.nameCell(record, onFold) : cellOf(record, column, isBlank));
    const histogram = histograms.get(record);
    return html("tr", {}, cells, hasHistograms && html("td", {}, histogram && histogramChart(histogram)));
  }

  function render() {
    const visible = tree ? tree.visible(order) : inOrder(records, order);
    body.replaceChildren(...visible.slice(0, limit).map(rowOf));
    const rest = visible.length - limit;
    more.hidden = rest <= 0;
    more.textContent = rest > MORE_ROWS ? `Show ${MORE_ROWS} more of ${formatValue(rest)}` : `Show ${rest} more`;
  }

  render();
  const head = html("thead", {}, html("tr", {}, headers, hasHistograms && html("th", { scope: "col" }, "distribution")));
  return [html("div", { class: "table" }, html("table", {}, head, body)), html("p", {}, more)];
}
