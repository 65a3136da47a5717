// Tells of new cards without taking the focus: to a screen reader, and on the desktop while the tab is out of sight.

import { isPushOn } from "./push.js";

const GATHER_MS = 1500;
const region = document.getElementById("announcer");
const offer = document.getElementById("notify");
let lines = [];

function tell() {
  const text = lines.length === 1 ? lines[0] : region.dataset.many.replace("#", lines.length);
  lines = [];
  region.textContent = `${region.dataset.title}: ${text}`;
  // Where push is on it tells of the card, and shows only what the person has chosen.
  if (document.hasFocus() || isPushOn() || globalThis.Notification?.permission !== "granted") return;
  new Notification(region.dataset.title, { body: text, tag: location.pathname, renotify: true }).onclick = () => focus();
}

export function announce(li) {
  if (!region?.dataset.title) return;
  if (lines.push(li.querySelector(".line").textContent) === 1) setTimeout(tell, GATHER_MS);
}

if (offer && globalThis.Notification?.permission === "default") {
  offer.hidden = false;
  offer.addEventListener("click", () => Notification.requestPermission().then(() => (offer.hidden = true)));
}
