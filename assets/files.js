// What the uploads share: asking for files, and saying that one was refused.
Object.assign((window.fdd ??= {}), {
  chooseFiles(multiple, chosen) {
    const chooser = Object.assign(document.createElement("input"), { type: "file", multiple });
    chooser.onchange = () => chosen([...chooser.files]);
    chooser.click();
  },
  showProblem(children) {
    dash_clientside.set_props("message", { children, header: "Not done", icon: "danger", is_open: true, duration: null });
  },
});
