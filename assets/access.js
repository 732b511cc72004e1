// When the server turns a request away, go to the sign-in page or say why, rather than freeze on stale values.
(() => {
  const send = window.fetch;

  window.fetch = async (...request) => {
    const response = await send(...request);
    if (response.status === 401) {
      location.assign(`/login?next=${encodeURIComponent(location.pathname + location.search)}`);
      return new Promise(() => {}); // the page is leaving, and Dash would throw on this answer meanwhile
    } else if (response.status === 403) {
      const { error } = await response.clone().json().catch(() => ({ error: "The server refused this." }));
      const message = { children: error, header: "Not done", icon: "danger", is_open: true, duration: null };
      window.dash_clientside.set_props?.("message", message);
    }
    return response;
  };
})();
