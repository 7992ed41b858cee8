// Keeps the page current without disturbing its reader, and says so when it cannot.
import { patch } from "./patch.js";

const period = 2000;
const main = document.querySelector("main");
const title = document.title;
let latest = 0;

// load gives null if elanad does not answer.
async function load() {
  try {
    // Built from parts, since fetch refuses a URL that holds credentials.
    const address = location.origin + location.pathname + location.search;
    const reply = await fetch(address, { signal: AbortSignal.timeout(5000) });
    const page = new DOMParser().parseFromString(await reply.text(), "text/html");
    return reply.ok ? page.querySelector("main[data-made]") : null;
  } catch {
    return null;
  }
}

async function refresh() {
  const turn = ++latest;
  const fresh = await load();
  // An overtaken reply may be for an older filter. And a link that moves under a pressed button loses its click.
  if (turn !== latest || main.querySelector("a:active, summary:active")) return;
  steadily(() => {
    if (fresh) document.getElementById("held").hidden = !patch(main, fresh);
    showStale(!fresh);
  });
}

function showStale(stale) {
  const banner = document.getElementById("stale");
  if (stale && banner.hidden) {
    banner.textContent = `Stale since ${main.dataset.made}: elanad does not answer. What you see is from then.`;
  }
  banner.hidden = !stale;
  document.body.classList.toggle("stale", stale);
  document.title = stale ? `Stale: ${title}` : title;
}

// steadily makes a change, and scrolls so that what is in view stays where it was.
// It follows the part that moved least, since another may have been sorted far away.
function steadily(change) {
  const parts = [...main.querySelectorAll(".filter, .card, .tiles, .incident, .more, .plot")]
    .map((part) => ({ part, box: part.getBoundingClientRect() }))
    .filter(({ box }) => box.height > 0 && box.bottom > 0 && box.top < innerHeight);
  // A card that begins above the window may grow there, unseen.
  const begun = parts.filter(({ box }) => box.top >= 0);
  const from = scrollY;
  change();
  const shifts = (begun.length > 0 ? begun : parts)
    .filter(({ part }) => part.isConnected)
    .map(({ part, box }) => part.getBoundingClientRect().top - box.top)
    .sort((a, b) => Math.abs(a) - Math.abs(b));
  // At the very top, news should push the rest down.
  if (from > 0 && shifts[0]) scrollBy(0, shifts[0]);
}

// show goes to another view of the page, with the filter's text as it is typed now.
function show(link) {
  const address = new URL(link, location.href);
  const text = main.querySelector("input[name=q]")?.value;
  if (text) {
    address.searchParams.set("q", text);
  } else {
    address.searchParams.delete("q");
  }
  history.replaceState(null, "", address.search || "./");
  refresh();
}

main.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-view]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  getSelection().removeAllRanges();
  show(link.href);
});
main.addEventListener("input", () => show(location.href));
main.addEventListener("submit", (event) => event.preventDefault());
document.addEventListener("visibilitychange", () => document.hidden || refresh());

async function keepFresh() {
  if (!document.hidden) await refresh();
  setTimeout(keepFresh, period);
}

setTimeout(keepFresh, period);
