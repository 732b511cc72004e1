// Uploading a model file, straight to the server and not through a callback.
document.addEventListener("click", (event) => {
  const button = event.target.closest("#upload-model");
  if (!button) return;
  const chooser = Object.assign(document.createElement("input"), { type: "file" });
  chooser.onchange = async () => {
    const [file] = chooser.files;
    button.disabled = true;
    const answer = await fetch(`/model-files?${new URLSearchParams({ name: file.name })}`, { method: "PUT", body: file })
      .then((response) => response.json())
      .catch(() => ({ problem: "The upload did not reach the server. Check that it runs, and try again." }));
    button.disabled = false;
    if (answer.address) return fdd.navigate(answer.address);
    const children = answer.problem ?? answer.error;
    dash_clientside.set_props("message", { children, header: "Not done", icon: "danger", is_open: true, duration: null });
  };
  chooser.click();
});
