// Replaces the page's content in place, so that scrolling and selected text survive.
const period = 2000;

async function refresh() {
  const stale = document.getElementById("stale");
  try {
    // Built from parts, since fetch refuses a URL that holds credentials.
    const reply = await fetch(location.origin + location.pathname + location.search, { signal: AbortSignal.timeout(5000) });
    if (!reply.ok) throw new Error(reply.statusText);
    const fresh = new DOMParser().parseFromString(await reply.text(), "text/html").querySelector("main");
    const main = document.querySelector("main");
    if (getSelection().isCollapsed) {
      const focused = [...main.querySelectorAll("a")].indexOf(document.activeElement);
      main.replaceWith(fresh);
      fresh.querySelectorAll("a")[focused]?.focus({ preventScroll: true });
    }
    stale.hidden = true;
  } catch {
    stale.hidden = false;
  }
}

async function keepFresh() {
  if (!document.hidden) await refresh();
  setTimeout(keepFresh, period);
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a.more");
  if (!link || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  history.replaceState(null, "", link.getAttribute("href"));
  getSelection().removeAllRanges();
  refresh();
});

setTimeout(keepFresh, period);
