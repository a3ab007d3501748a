// The timeline's state, and what the mouse and the keyboard do to it.

const NARROWEST_VIEW_NS = 20;
const NARROWEST_FIRST_VIEW_NS = 50_000;

class TimelineView {
  /** It can be moved between the times `first` and `last`. */
  constructor(timeline, first, last) {
    this.rows = timelineRows(timeline);
    this.strings = timeline.strings;
    this.iterations = timeline.iterations;
    this.first = first;
    this.last = Math.max(last, first + NARROWEST_VIEW_NS);
    this.query = "";
    this.hovered = null;
    this.dragged = null;
    this.iteration = this.iterations.length >> 1;

    this.readout = html("output");
    this.canvas = html("canvas", {
      role: "img",
      "aria-label": "Timeline of threads and queues",
      onpointerdown: (event) => this.beginDrag(event),
      onpointermove: (event) => (this.dragged ? this.drag(event) : this.hover(event)),
      onlostpointercapture: () => (this.dragged = null),
      onpointerleave: () => this.hover(null),
      ondblclick: (event) => this.zoomToSlice(this.sliceAt(event)),
      onwheel: (event) => this.turnWheel(event),
    });
    this.fullHeight = AXIS_HEIGHT + this.rows.length * ROW_HEIGHT + 2;
    this.scroller = html("div",
      { class: "tracks", tabindex: 0, onkeydown: (event) => this.pressKey(event), onscroll: () => this.repaint() },
      html("div", { style: `height: ${this.fullHeight}px` }, this.canvas));
    new ResizeObserver(() => this.resize()).observe(this.scroller);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.repaint());
    const [begin, duration] = this.iterations[this.iteration] ?? [this.first, this.last - this.first];
    this.showWithMargin(begin, Math.max(duration, NARROWEST_FIRST_VIEW_NS));
  }

  toolbar() {
    const button = (text, onclick, label) => html("button", { onclick, "aria-label": label, title: label }, text);
    const oninput = (event) => {
      this.query = event.target.value.toLowerCase();
      this.repaint();
    };
    return html("div", { class: "toolbar" },
      button("+", () => this.zoom(0.5), "Zoom in"),
      button("−", () => this.zoom(2), "Zoom out"),
      button("All", () => this.show(this.first, this.last)),
      this.iterations.length > 0 && [
        button("‹", () => this.showIteration(-1), "Previous iteration"),
        button("One iteration", () => this.showIteration(0)),
        button("›", () => this.showIteration(1), "Next iteration"),
      ],
      html("input", { type: "search", placeholder: "Highlight a name", "aria-label": "Highlight a name", oninput }),
      this.readout);
  }

  get timePerPixel() {
    return (this.to - this.from) / (this.width - this.gutter);
  }

  xOf(time) {
    return this.gutter + (time - this.from) / this.timePerPixel;
  }

  timeAt(x) {
    return this.from + (x - this.gutter) * this.timePerPixel;
  }

  yOf(row) {
    return AXIS_HEIGHT + row * ROW_HEIGHT - this.scroller.scrollTop;
  }

  /** In whole pixels within the canvas, and at least one wide. */
  extentOf(slice) {
    const left = Math.round(Math.max(this.gutter - 2, this.xOf(slice.begin)));
    return [left, Math.max(left + 1, Math.round(Math.min(this.width + 2, this.xOf(slice.end))))];
  }

  arrowsOf(slice) {
    this.findArrows ??= arrowFinder(this.rows);
    return this.findArrows(slice);
  }

  resize() {
    this.width = this.scroller.clientWidth;
    this.height = Math.min(this.fullHeight, this.scroller.clientHeight);
    this.gutter = Math.round(Math.min(200, this.width / 4));
    this.canvas.width = this.width * devicePixelRatio;
    this.canvas.height = this.height * devicePixelRatio;
    this.canvas.style.height = `${this.height}px`;
    this.repaint();
  }

  repaint() {
    if (this.width > 0) new TimelinePainter(this).paint();
  }

  show(from, to) {
    const length = Math.min(Math.max(to - from, NARROWEST_VIEW_NS), this.last - this.first);
    this.from = Math.min(Math.max(from, this.first), this.last - length);
    this.to = this.from + length;
    this.readout.value = `${formatTime(length)} from ${formatInstant(this.from, length / 100)}`;
    this.repaint();
  }

  showWithMargin(begin, duration) {
    this.show(begin - duration / 40, begin + duration + duration / 40);
  }

  showIteration(step) {
    this.iteration = Math.min(Math.max(this.iteration + step, 0), this.iterations.length - 1);
    this.showWithMargin(...this.iterations[this.iteration]);
  }

  zoomToSlice(slice) {
    if (slice?.duration) this.showWithMargin(slice.begin, slice.duration);
  }

  zoom(wanted, centre = (this.from + this.to) / 2) {
    const factor = Math.max(wanted, NARROWEST_VIEW_NS / (this.to - this.from));
    this.show(centre - (centre - this.from) * factor, centre + (this.to - centre) * factor);
  }

  pan(time) {
    this.show(this.from + time, this.to + time);
  }

  rowAt({ offsetY }) {
    if (offsetY < AXIS_HEIGHT) return undefined;
    return this.rows[Math.floor((offsetY - AXIS_HEIGHT + this.scroller.scrollTop) / ROW_HEIGHT)];
  }

  /** The one under the pointer, or else one within two pixels of it. */
  sliceAt(event) {
    if (event.offsetX < this.gutter) return null;
    const slices = this.rowAt(event)?.slices ?? [];
    const time = this.timeAt(event.offsetX);
    for (const reach of [0, 2 * this.timePerPixel]) {
      const slice = slices[firstEndingAfter(slices, time - reach)];
      if (slice && slice.begin <= time + reach) return slice;
    }
    return null;
  }

  hover(event) {
    const slice = event && this.sliceAt(event);
    const label = event && event.offsetX < this.gutter && this.rowAt(event)?.label;
    if (slice) tooltip.show(event, slice.name, detailsOf(slice, this.strings));
    else if (label) tooltip.show(event, label, []);
    else tooltip.hide();
    if (slice === this.hovered) return;
    this.hovered = slice;
    this.repaint();
  }

  beginDrag(event) {
    if (event.button !== 0) return;
    this.canvas.setPointerCapture(event.pointerId);
    this.dragged = { x: event.clientX, y: event.clientY };
  }

  drag(event) {
    tooltip.hide();
    this.scroller.scrollTop += this.dragged.y - event.clientY;
    this.pan((this.dragged.x - event.clientX) * this.timePerPixel);
    this.dragged = { x: event.clientX, y: event.clientY };
  }

  turnWheel(event) {
    const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
    // Until the timeline is clicked, the plain wheel goes on scrolling the page.
    const zooms = event.ctrlKey || event.metaKey || document.activeElement === this.scroller;
    if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) this.pan(event.deltaX * pixels * this.timePerPixel);
    else if (zooms) this.zoom(2 ** ((event.deltaY * pixels) / 240), this.timeAt(Math.max(event.offsetX, this.gutter)));
    else return;
    event.preventDefault();
    this.hover(event);
  }

  pressKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const is = (...keys) => keys.includes(event.key);
    if (is("w", "+", "=")) this.zoom(0.5);
    else if (is("s", "-")) this.zoom(2);
    else if (is("a", "ArrowLeft")) this.pan((this.from - this.to) / 5);
    else if (is("d", "ArrowRight")) this.pan((this.to - this.from) / 5);
    else if (is("0")) this.show(this.first, this.last);
    else if (is("Escape")) this.scroller.blur();
    else return;
    event.preventDefault();
    this.hover(null);
  }
}
