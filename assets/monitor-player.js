// The monitor's playhead: play, pause, speed and scrubbing. A clock drives it, and it never asks the server.
(window.fdd ??= {}).Player = class {
  static SECONDS_TO_PLAY = 30;

  /** `moved` is called whenever the playhead has moved. */
  constructor(root, signal, moved) {
    this.button = root.querySelector(".play");
    this.speed = root.querySelector(".speed");
    this.scrubber = root.querySelector(".scrubber");
    this.clock = root.querySelector(".clock");
    Object.assign(this, { signal, moved, playing: false, position: Infinity, run: null });
    this.button.addEventListener("click", () => this.toggle());
    this.scrubber.addEventListener("input", () => this.seek(this.scrubber.valueAsNumber));
  }

  get atEnd() {
    return this.position >= this.run.last;
  }

  /** At the end of a run that still grows, playing means keeping up with it. */
  get isLive() {
    return this.run.growing && this.playing && this.atEnd;
  }

  load(run, isNew) {
    const keepUp = isNew || this.isLive;
    this.run = run;
    Object.assign(this.scrubber, { min: run.first, max: run.last });
    if (isNew) this.offerSpeeds();
    if (keepUp) this.playing = run.growing;
    this.seek(keepUp ? run.last : this.position);
  }

  offerSpeeds() {
    const { unit, step, first, last, growing } = this.run;
    this.perSecond = unit ? step : 1000;
    const whole = Math.max((last - first) / this.perSecond, growing ? 3000 : 1);
    const speeds = [1, 2, 5];
    while (speeds.at(-1) < whole / 4) speeds.push(10 * speeds.at(-3));
    const usual = speeds.find((speed) => speed >= whole / this.constructor.SECONDS_TO_PLAY);
    const words = (speed) => speed.toLocaleString("en") + (unit ? " samples/s" : "× speed");
    this.speed.replaceChildren(...speeds.map((speed) => new Option(words(speed), speed, false, speed === usual)));
  }

  toggle() {
    this.playing = !this.playing;
    this.seek(this.playing && this.atEnd && !this.run.growing ? this.run.first : this.position);
  }

  goLive() {
    this.playing = this.run.growing;
    this.seek(this.run.last);
  }

  seek(position) {
    const { first, last, step, growing } = this.run;
    this.position = position > last - step / 1000 ? last : Math.max(first, position);
    if (this.atEnd && !growing) this.playing = false;
    this.scrubber.value = this.position;
    this.clock.value = this.label();
    const words = this.playing ? "Pause" : this.atEnd && !growing ? "Replay" : "Play";
    if (this.button.textContent !== words) {
      this.button.innerHTML = `<i class="bi bi-${this.playing ? "pause" : "play"}-fill" aria-hidden="true"></i>${words}`;
    }
    if (this.playing && !this.atEnd) this.advance();
    this.moved();
  }

  advance() {
    if (this.advancing) return;
    this.advancing = true;
    const asked = performance.now();
    requestAnimationFrame(() => {
      this.advancing = false;
      if (!this.playing || this.signal.aborted) return;
      const seconds = Math.min(performance.now() - asked, 1000) / 1000; // a hidden tab gets no frames
      this.seek(this.position + seconds * this.speed.value * this.perSecond);
    });
  }

  label() {
    const { unit, first, step } = this.run;
    const sample = this.atEnd ? this.position : first + Math.floor((this.position - first) / step) * step;
    if (unit) return `${unit} ${Number(sample.toPrecision(10))}`;
    return new Date(sample).toISOString().slice(0, step < 60000 ? 19 : 16).replace("T", " ");
  }
};
