// Keeps each element with data-fresh="/address" filled with what that address answers.
(() => {
  const EVERY = 400; // milliseconds
  const PATIENCE = 8000;
  const busy = new WeakSet();
  let pressed = false; // replacing what is being clicked would swallow the click

  function show(place, text) {
    const fresh = document.createElement("template");
    fresh.innerHTML = text;
    const parts = [...fresh.content.children];
    const focused = place.contains(document.activeElement) && document.activeElement.getAttribute("href");
    parts.forEach((part, index) => {
      const old = place.children[index];
      if (!old) place.append(part);
      else if (!old.isEqualNode(part)) old.replaceWith(part);
    });
    while (place.children.length > parts.length) place.lastElementChild.remove();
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
