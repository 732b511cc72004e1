// Uploading exports in pieces, straight to the server's disk and not through a callback.
(() => {
  const PIECE = 16 * 2 ** 20; // bytes; small enough that other requests get their turn
  let running = null;

  async function ask(method, address, body, signal) {
    const headers = typeof body === "string" ? { "Content-Type": "application/json" } : {};
    const answer = await (await fetch(address, { method, body, headers, signal })).json();
    if (answer.problem ?? answer.error) throw new RangeError(answer.problem ?? answer.error);
    return answer;
  }

  async function send(files, token, signal, show) {
    const total = files.reduce((sum, file) => sum + file.size, 0) || 1;
    let sent = 0;
    for (const [number, file] of files.entries()) {
      let offset = 0;
      do {
        show(`Uploading ${file.name}: ${Math.floor((100 * sent) / total)}%`, sent / total);
        const piece = file.slice(offset, offset + PIECE);
        await ask("PUT", `/uploads/${token}/${number}?${new URLSearchParams({ name: file.name, offset })}`, piece, signal);
        offset += piece.size;
        sent += piece.size;
      } while (offset < file.size);
    }
    await ask("POST", `/uploads/${token}`, undefined, signal);
  }

  async function upload(zone, files) {
    if (running || !files.length) return;
    const { signal } = (running = new AbortController());
    const show = (words, fraction) => {
      zone.querySelector(".upload-words").textContent = words;
      zone.querySelector("progress").value = fraction;
    };
    let token;
    zone.dataset.busy = "";
    try {
      ({ token } = await ask("POST", "/uploads", JSON.stringify(files.map((file) => file.size))));
      await send(files, token, signal, show);
      // Someone who has moved on finds the upload waiting on the Data page.
      if (zone.isConnected) fdd.navigate(`/data/import?upload=${token}${zone.dataset.into && `&into=${zone.dataset.into}`}`);
    } catch (error) {
      if (token) fetch(`/uploads/${token}`, { method: "DELETE" }).catch(() => {});
      const lost = "The upload was cut off. Check that the server runs, choose files and not a folder, and try again.";
      if (!signal.aborted) fdd.showProblem(error instanceof RangeError ? error.message : lost);
    } finally {
      delete zone.dataset.busy;
      running = null;
    }
  }

  document.addEventListener("click", ({ target }) => {
    if (target.closest(".cancel-upload")) running?.abort();
    if (!target.closest(".choose-files")) return;
    fdd.chooseFiles(true, (files) => upload(target.closest(".drop-zone"), files));
  });

  // A cell that is a drop-down list at the first click.
  (window.dashAgGridComponentFunctions ??= {}).Choice = ({ value, setValue, choices, data }) =>
    React.createElement(
      "select",
      { value, className: "cell-choice", "aria-label": `Role of ${data.column}`, onChange: (e) => setValue(e.target.value) },
      Object.entries({ ...(value ? {} : { "": "" }), ...choices }).map(([key, words]) =>
        React.createElement("option", { key, value: key }, words),
      ),
    );

  // A drop anywhere on a page with a zone counts, since a near miss would otherwise leave the dashboard for the file.
  for (const type of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(type, (event) => {
      const zone = document.querySelector(".drop-zone");
      if (!zone || !event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      zone.toggleAttribute("data-over", type === "dragover");
      if (type === "drop") upload(zone, [...event.dataTransfer.files]);
    });
  }

  const zoom = (change) => (change?.["xaxis.range[0]"] === undefined ? dash_clientside.no_update : change);
  window.dash_clientside = { ...window.dash_clientside, data: { zoom } };
})();
