// The monitor's stack of charts: drawing, zooming, clicks, and the cover and cursor that lie over it.
(window.fdd ??= {}).ChartStack = class {
  static CLICK_SLACK = 5; // pixels that the pointer may move in a click

  /** Plotly, from where dcc.Graph loads it. */
  static plotly() {
    return (this.loading ??= new Promise((resolve, reject) => {
      if (window.Plotly) return resolve();
      const script = Object.assign(document.createElement("script"), { onload: resolve, onerror: reject });
      script.src = window._dashPlotlyJSURL;
      document.head.append(script);
    }));
  }

  /** `clicked(x, tag)` has a tag in the heat map; `zoomed(range)` has null for the whole run. */
  constructor(root, signal, config, { clicked, zoomed }) {
    for (const name of ["chart-stack", "control-charts", "chart-overlay", "curtain", "cursor"]) {
      this[name.split("-").at(-1)] = root.querySelector(`.${name}`);
    }
    this.config = { ...config, displayModeBar: false, doubleClick: false };
    this.zoomed = zoomed;
    // Plotly's own click event is lost when the chart is redrawn between press and release.
    this.charts.addEventListener("pointerdown", (event) => (this.pressed = event.button ? null : event), true);
    addEventListener("pointerup", (event) => this.release(event, clicked), { signal });
    addEventListener("pointercancel", () => (this.pressed = null), { signal });
  }

  async draw(run) {
    await this.constructor.plotly();
    const isFirst = !this.run;
    this.run = run;
    this.stack.style.minHeight = `${run.height}px`;
    const { l, r, t, b } = run.figure.layout.margin;
    Object.assign(this.overlay.style, { left: `${l}px`, right: `${r}px`, top: `${t}px`, bottom: `${b}px` });
    await Plotly.react(this.charts, run.figure.data, run.figure.layout, this.config);
    if (isFirst) this.charts.on("plotly_relayout", (change) => this.relaid(change));
  }

  relaid(change) {
    if (!("xaxis.range[0]" in change || "xaxis.range[1]" in change)) return;
    const number = (end) => (this.run.unit ? end : this.charts._fullLayout.xaxis.r2l(end));
    this.zoomed(this.charts.layout.xaxis.range.map(number));
  }

  release(event, clicked) {
    const pressed = this.pressed;
    this.pressed = null;
    if (!pressed || Math.hypot(event.x - pressed.x, event.y - pressed.y) > this.constructor.CLICK_SLACK) return;
    const box = this.overlay.getBoundingClientRect();
    if (event.x < box.left || event.x > box.right || event.y > box.bottom) return;
    const [low, high] = this.run.range;
    clicked(low + ((event.x - box.left) / box.width) * (high - low), this.heatTagAt(event.y, box));
  }

  heatTagAt(y, box) {
    const { heatTags, heatShare } = this.run;
    return heatTags[Math.floor((1 - (box.bottom - y) / (heatShare * box.height)) * heatTags.length)];
  }

  /** Cover what lies after `playhead`, and mark `cursor`. Either may be null. */
  mark(playhead, cursor) {
    if (!this.run) return;
    const [low, high] = this.run.range;
    const share = (x) => (100 * (x - low)) / (high - low);
    this.curtain.hidden = playhead === null;
    this.curtain.style.transform = `translateX(${Math.max(0, share(playhead))}%)`;
    this.cursor.hidden = cursor === null;
    this.cursor.style.transform = `translateX(${share(cursor)}%)`;
  }
};

// Plotly takes a second to load, which can pass while the server prepares what the monitor will show.
document.addEventListener("click", (event) => event.target.closest(".opens-monitor") && fdd.ChartStack.plotly());
