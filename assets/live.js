// Keeps each element with data-fresh="/address" filled with what that address answers.
(() => {
  const EVERY = 400; // milliseconds
  const PATIENCE = 8000;
  const busy = new WeakSet();
  const sight = new IntersectionObserver((changes) => {
    for (const { target, isIntersecting } of changes) {
      target.unseen = !isIntersecting;
      if (!target.isConnected) sight.unobserve(target);
    }
  });
  let pressed = false; // replacing what is being clicked would swallow the click

  const opening = (html) => html.slice(0, html.search(/ data-|>/));

  /** A part that is scrolled out of sight is redrawn only when its kind changes: hundreds would keep a core busy. */
  function show(place, text) {
    const parts = text.split("<!--part-->").map((part) => part.trim());
    const focused = place.contains(document.activeElement) && document.activeElement.getAttribute("href");
    const olds = [...place.children];
    parts.forEach((html, index) => {
      const old = olds[index];
      if (old && (old.shown === html || (old.unseen && opening(old.shown) === opening(html)))) return;
      const fresh = document.createElement("template");
      fresh.innerHTML = html;
      const part = Object.assign(fresh.content.firstElementChild, { shown: html });
      if (old) sight.unobserve(old);
      sight.observe(part);
      if (old) old.replaceWith(part);
      else place.append(part);
    });
    for (const old of olds.slice(parts.length)) {
      sight.unobserve(old);
      old.remove();
    }
    if (focused) place.querySelector(`[href="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });
  }

  async function update(place) {
    if (busy.has(place) || (document.hidden && place.children.length)) return;
    busy.add(place);
    try {
      const response = await fetch(place.dataset.fresh, { signal: AbortSignal.timeout(PATIENCE) });
      const text = await response.text();
      place.classList.toggle("out-of-date", !response.ok);
      if (response.ok && !pressed) show(place, text);
    } catch {
      place.classList.add("out-of-date");
    }
    busy.delete(place);
  }

  const places = (selector = "") => document.querySelectorAll(`[data-fresh]${selector}`);
  setInterval(() => places().forEach(update), EVERY);
  setInterval(() => places(":empty:not(.out-of-date)").forEach(update), 50);
  addEventListener("pointerdown", () => (pressed = true), true);
  for (const name of ["pointerup", "pointercancel", "contextmenu", "blur"]) {
    addEventListener(name, () => setTimeout(() => (pressed = false)));
  }
  document.addEventListener("click", (event) => {
    const link = event.target.closest("[data-fresh] a");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    fdd.navigate(link.getAttribute("href"));
  });
})();
