// The socket says only what changed. The page asks for the rows that concern it, and for everything after a gap.

import { belongsOnPage } from "./belonging.js";
import { hear, keepTelling } from "./presence.js";
import { isOverflowing, knownIds, list, panelOf, rows } from "./rows.js";

const SILENCE_MS = 12000; // Two missed heartbeats.
const GATHER_MS = 60;
const PAUSE_MS = 250;
const POLL_MS = { live: 30000, offline: 5000 }; // Pushes may be lost, and the clocks on the rows move on.
const TOTALS_MS = 5000; // Rows on other pages change only the totals, which are asked for at most this often.
const TOTALS = "totals"; // In place of an id, it asks for no row.
const NO_LONGER_A_MEMBER = 4403;

const indicator = document.getElementById("link");
export const source = document.body.appendChild(document.createElement("span"));
const changed = new Set();
let everything = false;
let wanted = false;
let fetching = false;
let state = null;
let current = null;
let caughtUpAt = performance.now();
let fetchedAt = -Infinity;
let hasStaleTotals = false;

function fetchRows() {
  if (list.dataset.single) return htmx.ajax("GET", list.dataset.single, { source, target: list, swap: "none" });
  // They are posted, since a long page has more ids than an address has room for.
  const shown = knownIds();
  const values = {
    shown: shown.join(),
    open: rows().filter(panelOf).map((li) => li.dataset.proposal).join(),
    changed: shown.filter((id) => everything || changed.has(id)).join(),
  };
  const headers = document.hasFocus() ? {} : { "Mehet-Unattended": "true" };
  return htmx.ajax("POST", location.pathname + location.search, { source, target: list, swap: "none", values, headers });
}

const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

export async function catchUp(id) {
  if (id) changed.add(id);
  else [everything, caughtUpAt] = [true, performance.now()];
  wanted = true;
  if (fetching) return;
  fetching = true;
  await pause(GATHER_MS);
  while (wanted) {
    const [request, askedAt] = [fetchRows(), performance.now()];
    wanted = everything = hasStaleTotals = false;
    fetchedAt = askedAt;
    changed.clear();
    await request.catch(() => setState("offline"));
    wanted ||= knownIds().some((id) => changed.has(id)); // A new row may have changed again while it was on its way.
    await pause(Math.min(PAUSE_MS + 2 * (performance.now() - askedAt), POLL_MS.offline)); // A busy server is asked less.
  }
  fetching = false;
}

function refreshTotals() {
  if (hasStaleTotals && performance.now() - fetchedAt > TOTALS_MS) catchUp(TOTALS);
}

function hearOfChanges(hints) {
  const known = new Set(knownIds());
  // A search can be slow, so only the regular poll repeats it for rows that are not shown.
  const onlyKnown = list.dataset.single || "searched" in list.dataset;
  for (const [id, hint] of Object.entries(hints)) {
    changed.add(id);
    if (known.has(id) || (!onlyKnown && belongsOnPage(hint) && !isOverflowing())) catchUp(id);
    else hasStaleTotals = !onlyKnown;
  }
  refreshTotals();
}

export function setState(next) {
  if (state === next) return;
  state = next;
  indicator.hidden = false;
  indicator.className = `chip ${next === "live" ? "ok" : "bad"}`;
  indicator.textContent = indicator.dataset[next];
  if (next === "live") catchUp();
}

function connect(delay) {
  const socket = new WebSocket(new URL(indicator.dataset.socket, location.href.replace(/^http/, "ws")));
  current = socket;
  let watchdog = setTimeout(giveUp, SILENCE_MS);

  function giveUp(event) {
    if (event?.code === NO_LONGER_A_MEMBER) return location.reload();
    clearTimeout(watchdog);
    socket.onclose = socket.onmessage = null;
    socket.close();
    setState("offline");
    setTimeout(connect, delay * (1 + Math.random()), Math.min(delay * 2, 4000));
  }

  socket.onclose = giveUp;
  socket.onmessage = (event) => {
    clearTimeout(watchdog);
    watchdog = setTimeout(giveUp, SILENCE_MS);
    delay = 500;
    setState("live");
    const message = JSON.parse(event.data);
    if (message.present) hear(message.present);
    if (message.all) catchUp();
    if (message.changed) hearOfChanges(message.changed);
  };
}

connect(500);
keepTelling((open) => current.readyState === WebSocket.OPEN && (current.send(open), true));
addEventListener("offline", () => setState("offline"));
setInterval(() => (performance.now() - caughtUpAt > POLL_MS[state] ? catchUp() : refreshTotals()), 1000);
