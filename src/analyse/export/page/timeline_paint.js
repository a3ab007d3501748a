// Draws the timeline's rows on a canvas.

const ROW_HEIGHT = 22;
const AXIS_HEIGHT = 22;

/** One frame. `view` is a TimelineView. */
class TimelinePainter {
  constructor(view) {
    this.view = view;
    this.context = view.canvas.getContext("2d");
    const style = getComputedStyle(view.canvas);
    const names = ["page", "panel", "rule", "text", "muted", "critical", "other", ...COLOUR_OF_CATEGORY.values()];
    this.colours = Object.fromEntries(names.map((name) => [name, style.getPropertyValue(`--${name}`)]));
    this.context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    this.context.font = `11px ${style.fontFamily}`;
    this.context.textBaseline = "middle";
  }

  paint() {
    const { view } = this;
    const first = Math.floor(view.scroller.scrollTop / ROW_HEIGHT);
    const shown = view.rows.slice(first, first + Math.ceil(view.height / ROW_HEIGHT) + 1);
    this.box("page", 0, 0, view.width, view.height);
    for (const tick of this.ticks().times) this.box("panel", Math.round(view.xOf(tick)), 0, 1, view.height);
    shown.forEach((row, i) => this.slices(row.slices, view.yOf(first + i)));
    if (view.hovered) this.links(view.hovered);
    this.box("panel", 0, 0, view.gutter, view.height);
    shown.forEach((row, i) => this.rowLabel(row, view.yOf(first + i)));
    this.axis();
  }

  box(colour, x, y, width, height) {
    this.context.fillStyle = this.colours[colour];
    this.context.fillRect(x, y, width, height);
  }

  /** Shortens `text` to fit. */
  text(colour, text, x, y, room) {
    let shown = text.slice(0, room / 3);
    const width = this.context.measureText(shown).width;
    if (width > room || shown !== text) shown = `${shown.slice(0, Math.max(0, (shown.length * room) / width - 2))}…`;
    this.context.fillStyle = this.colours[colour];
    this.context.fillText(shown, x, y, room);
  }

  ticks() {
    const { from, to, width, gutter } = this.view;
    const least = Math.max(1, ((to - from) * 110) / (width - gutter));
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * [1, 2, 5, 10].find((factor) => power * factor >= least);
    const first = Math.ceil(from / step);
    return { step, times: Array.from({ length: Math.floor(to / step) - first + 1 }, (_, i) => (first + i) * step) };
  }

  axis() {
    const { step, times } = this.ticks();
    this.box("panel", 0, 0, this.view.width, AXIS_HEIGHT);
    this.box("rule", 0, AXIS_HEIGHT, this.view.width, 1);
    for (const time of times) {
      const x = Math.round(this.view.xOf(time));
      this.box("rule", x, 0, 1, AXIS_HEIGHT);
      this.text("muted", formatInstant(time, step), x + 4, AXIS_HEIGHT / 2, 104);
    }
  }

  rowLabel({ label, isHeading }, y) {
    if (label === null) return;
    const { width, gutter } = this.view;
    if (isHeading) this.box("rule", 0, y, width, ROW_HEIGHT);
    this.box("rule", 0, y, width, 1);
    this.text(isHeading ? "text" : "muted", label, 6, y + ROW_HEIGHT / 2, (isHeading ? width : gutter) - 12);
  }

  slices(slices, y) {
    const { view } = this;
    let paintedTo = -Infinity;
    for (let i = firstEndingAfter(slices, view.from); i < slices.length && slices[i].begin <= view.to; ++i) {
      const slice = slices[i];
      const [left, right] = view.extentOf(slice);
      const isMatch = view.query !== "" && slice.name.toLowerCase().includes(view.query);
      if (right <= paintedTo && !isMatch) continue;
      paintedTo = right;
      const width = right - left > 3 ? right - left - 1 : right - left;
      this.context.globalAlpha = view.query === "" || isMatch ? 1 : 0.2;
      const height = (slice.level ?? 1) * (ROW_HEIGHT - 3);
      this.box(slice.duration === null ? "muted" : slice.colour, left, y + ROW_HEIGHT - 1 - height, width, height);
      if (slice.isCritical) this.box("critical", left, y + ROW_HEIGHT - 3, width, 2);
      if (width > 30) this.text("text", slice.name, Math.max(left, view.gutter) + 3, y + ROW_HEIGHT / 2, width - 8);
    }
    this.context.globalAlpha = 1;
  }

  /** Outlines a slice, and joins it to its enqueue and to its wait list's commands. */
  links(slice) {
    const { view, context } = this;
    const outline = (one) => {
      const [left, right] = view.extentOf(one);
      context.rect(left + 0.5, view.yOf(one.row) + 2.5, right - left - 1, ROW_HEIGHT - 4);
    };
    context.beginPath();
    outline(slice);
    for (const { from, to } of view.arrowsOf(slice)) {
      if (!from || !to) continue;
      outline(from === slice ? to : from);
      context.moveTo(view.xOf(Math.min(from.end, to.begin)), view.yOf(from.row + 0.5));
      context.lineTo(view.xOf(to.begin), view.yOf(to.row + 0.5));
    }
    context.strokeStyle = this.colours.text;
    context.stroke();
  }
}
