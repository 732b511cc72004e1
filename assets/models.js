// Uploading a model file, straight to the server and not through a callback.
document.addEventListener("click", (event) => {
  const button = event.target.closest("#upload-model");
  if (!button) return;
  fdd.chooseFiles(false, async ([file]) => {
    button.disabled = true;
    const answer = await fetch(`/model-files?${new URLSearchParams({ name: file.name })}`, { method: "PUT", body: file })
      .then((response) => response.json())
      .catch(() => ({ problem: "The upload did not reach the server. Check that it runs, and try again." }));
    button.disabled = false;
    if (answer.address) return fdd.navigate(answer.address);
    fdd.showProblem(answer.problem ?? answer.error);
  });
});
