// The monitor: what is selected, what to ask the server for, and where to put the answers.
(() => {
  const POLL_EVERY = 400; // milliseconds
  const FOLLOW_EVERY = 300;
  const IN_ADDRESS = ["row", "view", "tag", "trace", "from", "to"];
  const STATES = {
    alarm: ["alarm", "exclamation-triangle-fill", "In alarm"],
    data: ["warning", "exclamation-diamond-fill", "Data alert"],
    none: ["normal", "check-circle", "No alarm"],
    lost: ["unknown", "question-circle", "Unknown"],
  };

  /** Replace what an element holds, keeping the keyboard's focus and the scroll of the bars. */
  function refill(element, html) {
    if (element.filledWith === html) return;
    const focused = element.contains(document.activeElement) && document.activeElement.dataset.key;
    const scrolled = element.querySelector(".bars")?.scrollTop;
    element.innerHTML = element.filledWith = html;
    if (scrolled) element.querySelector(".bars")?.scrollTo(0, scrolled);
    if (focused) element.querySelector(`[data-key="${CSS.escape(focused)}"]`)?.focus();
  }

  class Monitor {
    constructor(root, { source, html, config }) {
      root.innerHTML = html;
      Object.assign(this, { root, config, source, stop: new AbortController(), asked: {}, cursor: null });
      const address = new URLSearchParams(location.search);
      this.state = Object.fromEntries(IN_ADDRESS.map((name) => [name, address.get(name)]));
      this.path = location.pathname;
      const { signal } = this.stop;
      this.player = new fdd.Player(root, signal, () => this.playheadMoved());
      this.stack = new fdd.ChartStack(root, signal, config, {
        clicked: (at, tag) => this.select({ at, tag }),
        zoomed: (range) => this.zoom(range),
      });
      fdd.ChartStack.plotly();
      this.listen(signal);
      this.poll();
    }

    find(selector) {
      return this.root.querySelector(selector);
    }

    listen(signal) {
      // A press counts at once, since the list may be drawn anew before the release. Keys send only a click.
      this.root.addEventListener("pointerdown", (event) => event.button || this.press(event.target), { signal });
      this.root.addEventListener("click", (event) => event.detail || this.press(event.target), { signal });
      this.find(".control-charts").addEventListener("keydown", (event) => {
        const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
        const samples = direction * (event.shiftKey ? 10 : 1);
        if (direction) this.select({ at: (this.cursor ?? this.player.position) + samples * this.run.step });
      });
      const toggle = (event) => {
        if (event.key !== " " || !this.run || !event.target.matches("body, .control-charts, .scrubber")) return;
        event.preventDefault();
        this.player.toggle();
      };
      addEventListener("keydown", toggle, { signal });
      this.sizes = new ResizeObserver((changes) => {
        for (const { target } of changes) if (target.layout && target.offsetParent) Plotly.Plots.resize(target);
      });
      for (const chart of this.charts()) this.sizes.observe(chart);
    }

    charts() {
      return (this.plots ??= [this.find(".control-charts"), this.find(".tag-trace")]);
    }

    dispose() {
      this.stop.abort();
      this.sizes.disconnect();
      for (const chart of this.charts()) window.Plotly?.purge(chart);
    }

    press(target) {
      const button = target.closest("button");
      if (button?.matches(".event")) this.select({ row: button.dataset.row, tag: button.dataset.tag });
      else if (button?.matches(".bar")) this.change({ tag: button.dataset.tag });
      else if (button?.dataset.view) this.change({ view: button.dataset.view }).then(() => this.loadCharts());
      else if (button?.dataset.trace) this.change({ trace: button.dataset.trace });
      else if (button?.matches(".follow")) this.follow();
      else if (button?.matches(".unzoom")) this.zoom(null);
    }

    /** The answer, or null if a newer question was asked meanwhile. */
    async ask(what, more = {}) {
      const turn = (this.asked[what] = {});
      const address = new URL(this.source, location.origin);
      address.pathname += `/${what}`;
      const pin = this.state.row === null ? {} : this.run?.pin;
      for (const [name, value] of Object.entries({ ...pin, ...this.state, ...more })) {
        if (value != null) address.searchParams.set(name, value);
      }
      const answer = await fetch(address)
        .then((response) => response.json())
        .catch(() => ({ problem: "The server does not answer, so this may be out of date.", live: this.live }));
      if (this.asked[what] !== turn || this.stop.signal.aborted) return null;
      this.asked[what] = null;
      return answer.error ? { problem: answer.error, live: this.live } : answer;
    }

    async poll() {
      if (!this.root.isConnected) return this.dispose();
      const busy = this.asked.charts || this.stack.pressed || (document.hidden && this.run);
      if (!busy && this.live !== false) await this.loadCharts(this.run?.version);
      if (!this.stop.signal.aborted) setTimeout(() => this.poll(), POLL_EVERY);
    }

    tell(message = "") {
      this.find(".monitor-message").textContent = message;
    }

    async loadCharts(known) {
      const run = await this.ask("charts", { known });
      if (!run || (known && this.stack.pressed)) return; // a redraw would end the drag
      this.live = run.live ?? false;
      this.lost = Boolean(run.problem ?? run.waiting);
      this.tell(run.problem ?? run.waiting);
      if (!run.figure) return this.run && this.showState();
      const isFirst = !this.run;
      const isNew = isFirst || JSON.stringify(run.pin) !== JSON.stringify(this.run.pin);
      this.run = run;
      if (isNew && !isFirst) this.remember({ row: null, from: null, to: null });
      refill(this.find(".heading"), run.heading);
      refill(this.find(".events"), run.events);
      this.find(".unzoom").hidden = this.state.from === null;
      this.find(".monitor-screen").hidden = false;
      this.root.style.setProperty("--top", `${this.find(".monitor-screen").getBoundingClientRect().top + scrollY}px`);
      if (isFirst && !run.growing) this.state.row ??= this.find(".event-alarm, .event-verdict")?.dataset.row ?? null;
      this.player.load(run, isNew);
      await Promise.all([this.diagnose(), this.stack.draw(run)]);
      this.showState();
      if (isFirst) this.revealSelectedEvent();
    }

    /** Data alerts that came earlier would hide the alarm that is diagnosed. */
    revealSelectedEvent() {
      const [list, event] = [this.find(".events"), this.find('.event[aria-current="true"]')];
      const below = event ? event.getBoundingClientRect().bottom - list.getBoundingClientRect().bottom : 0;
      if (below > 0) list.scrollTop += below + (list.clientHeight - event.offsetHeight) / 2;
    }

    remember(change) {
      Object.assign(this.state, change);
      if (location.pathname !== this.path) return;
      const address = new URL(location);
      const own = new URL(this.source, location.origin).searchParams;
      for (const [name, value] of Object.entries(this.run.pin)) {
        if (this.state.row !== null) address.searchParams.set(name, value);
        else if (!own.has(name)) address.searchParams.delete(name);
      }
      for (const name of IN_ADDRESS) {
        if (this.state[name] === null) address.searchParams.delete(name);
        else address.searchParams.set(name, this.state[name]);
      }
      history.replaceState(history.state, "", address);
    }

    change(change) {
      this.remember(change);
      return this.diagnose();
    }

    zoom(range) {
      this.remember({ from: range?.[0] ?? null, to: range?.[1] ?? null });
      return this.loadCharts();
    }

    follow() {
      if (this.run.growing) this.player.goLive();
      this.change({ row: null, tag: null });
    }

    async select({ row = null, at = null, tag = null }) {
      this.selecting = true;
      const answer = await this.diagnose({ ...this.run.pin, row, at, tag });
      if (!answer) return;
      this.remember({ row: String(answer.row), tag });
      if (answer.x > this.player.position) this.player.seek(answer.x);
      this.showState();
    }

    /** Of the selected row or, with none, of the sample at the playhead. */
    async diagnose(chosen) {
      if (this.selecting && !chosen) return null; // the user's click comes first
      const until = this.player.position;
      this.diagnosedUntil = until;
      const answer = await this.ask("diagnosis", { at: until, until, ...chosen });
      if (answer && chosen) this.selecting = false;
      if (answer?.problem) this.tell(answer.problem);
      if (!answer?.html) return null;
      if (chosen) this.tell();
      this.cursor = answer.x;
      refill(this.find(".diagnosis"), answer.html);
      if (chosen) this.find(".bars").scrollTo(0, 0);
      this.showState();
      // The bars are painted before the slower parts begin.
      requestAnimationFrame(() => setTimeout(() => this.finishDiagnosis(answer)));
      return answer;
    }

    async finishDiagnosis({ trace, row }) {
      await fdd.ChartStack.plotly();
      if (this.stop.signal.aborted || !this.root.isConnected) return;
      Plotly.react(this.find(".tag-trace"), trace.data, trace.layout, { ...this.config, displayModeBar: false });
      const selection = this.state.row === null ? null : { ...this.run.pin, row };
      if (JSON.stringify(selection) === JSON.stringify(this.selection ?? null)) return;
      dash_clientside.set_props("monitor-selection", { data: (this.selection = selection) });
    }

    playheadMoved() {
      // A diagnosis of what has not happened yet would spoil the replay.
      const selected = this.state.row === "all" ? this.run.last : this.cursor;
      if (this.state.row !== null && this.player.position < selected) this.remember({ row: null, tag: null });
      this.showState();
      this.following ??= setTimeout(() => this.catchUp(), FOLLOW_EVERY);
    }

    async catchUp() {
      if (this.stop.signal.aborted || !this.root.isConnected) return;
      if (!this.asked.diagnosis && this.diagnosedUntil !== this.player.position) await this.diagnose();
      this.following = this.diagnosedUntil === this.player.position ? null : setTimeout(() => this.catchUp(), FOLLOW_EVERY);
    }

    /** All that depends on the playhead. It runs every frame, so it only touches what changed. */
    showState() {
      const { position, atEnd } = this.player;
      const { spans, pace, step } = this.run;
      const set = (element, name, value) => element && element[name] !== value && (element[name] = value);
      const within = ([start, end]) => start <= position && position < end + step;
      const state = this.lost || (this.run.stale && atEnd) ? "lost" : (["alarm", "data"].find((kind) => spans[kind].some(within)) ?? "none");
      const [level, symbol, words] = STATES[state];
      set(this.find(".now"), "className", `status now status-${level}`);
      refill(this.find(".now"), `<i class="bi bi-${symbol}" aria-hidden="true"></i>${words}`);
      set(this.find(".pace"), "textContent", pace.findLast(([x]) => x <= position)?.[1] ?? "");
      set(this.find(".verdict"), "hidden", !atEnd);
      set(this.find(".follow"), "hidden", this.state.row === null || !(this.live || this.player.playing));
      for (const event of this.root.querySelectorAll(".event")) {
        set(event, "hidden", Number(event.dataset.x) > position);
        set(event, "ariaCurrent", String(event.dataset.row === this.state.row));
      }
      for (const kind of this.find(".trace-kinds").children) {
        set(kind, "ariaPressed", String(kind.dataset.trace === (this.state.trace ?? "value")));
      }
      set(this.find(".no-alarms"), "hidden", Boolean(this.find(".event-alarm:not([hidden])")));
      this.stack.mark(atEnd ? null : position, this.state.row === null ? null : this.cursor);
    }
  }

  let current = null;
  function mount(setup) {
    current?.dispose();
    const root = document.getElementById("monitor");
    current = root && setup ? new Monitor(root, setup) : null;
    return null; // nothing is selected yet
  }

  window.dash_clientside = { ...window.dash_clientside, monitor: { mount } };
})();
