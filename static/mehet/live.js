// The socket says only what changed. The page then asks for those rows, and for everything after a gap.

import { hear, keepTelling } from "./presence.js";
import { knownIds, list, panelOf, rows, watchedIds } from "./rows.js";

const SILENCE_MS = 12000; // Two missed heartbeats.
const GATHER_MS = 60;
const PAUSE_MS = 250;
const POLL_MS = { live: 30000, offline: 5000 }; // Pushes may be lost, and the clocks on the rows move on.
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

function fetchRows() {
  if (list.dataset.single) return htmx.ajax("GET", list.dataset.single, { source, target: list, swap: "none" });
  const shown = watchedIds(changed);
  const query = new URLSearchParams(location.search);
  query.set("shown", shown);
  query.set("open", rows().filter(panelOf).map((li) => li.dataset.proposal));
  if (everything) query.set("all", "");
  else query.set("changed", shown.filter((id) => changed.has(id)));
  const headers = document.hasFocus() ? {} : { "Mehet-Unattended": "true" };
  return htmx.ajax("GET", `${location.pathname}?${query}`, { source, target: list, swap: "none", headers });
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
    wanted = everything = false;
    changed.clear();
    await request.catch(() => setState("offline"));
    await pause(Math.min(PAUSE_MS + 2 * (performance.now() - askedAt), POLL_MS.offline)); // A busy server is asked less.
  }
  fetching = false;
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
    // A search can be slow, so only the regular poll repeats it for rows that are not shown.
    const onlyKnown = list.dataset.single || "searched" in list.dataset;
    if (message.all) catchUp();
    for (const id of message.changed ?? []) if (!onlyKnown || knownIds().includes(id)) catchUp(id);
  };
}

connect(500);
keepTelling((open) => current.readyState === WebSocket.OPEN && (current.send(open), true));
addEventListener("offline", () => setState("offline"));
setInterval(() => performance.now() - caughtUpAt > POLL_MS[state] && catchUp(), 1000);
