// The theme switch, and moving between pages without a reload.
(() => {
  const root = document.documentElement;
  const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.bsTheme = localStorage.getItem("theme") ?? preferred;
  root.lang = "en";

  document.addEventListener("click", (event) => {
    if (!event.target.closest("#theme-switch")) return;
    root.dataset.bsTheme = root.dataset.bsTheme === "dark" ? "light" : "dark";
    localStorage.setItem("theme", root.dataset.bsTheme);
  });

  function navigate(address, replace = false) {
    history[replace ? "replaceState" : "pushState"]({}, "", address);
    dispatchEvent(new CustomEvent("_dashprivate_pushstate")); // what dcc.Link sends to Dash's router
    scrollTo(0, 0);
  }

  window.fdd = { ...window.fdd, navigate };
  window.dash_clientside = {
    ...window.dash_clientside,
    shell: { navigate: (target) => void (target && navigate(target.address, target.replace)) },
  };

  (window.dashAgGridComponentFunctions ??= {}).Link = ({ value, valueFormatted, data, addressField }) => {
    const href = data?.[addressField];
    const words = valueFormatted ?? value;
    return href ? React.createElement(window.dash_core_components.Link, { href }, words) : words;
  };
})();
