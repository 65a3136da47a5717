// The pages of a batch. The key or click that led here, or that scrolled, must not also decide.

import "./countdown.js";
import { isBounce } from "./bounce.js";
import { showDropped } from "./toast.js";

const FREEZE_MS = 500;

let appearedAt = performance.now();
let isSent = false;

const hasJustAppeared = () => performance.now() - appearedAt < FREEZE_MS;
const isBelowTheScreen = (element) => element.getBoundingClientRect().bottom > innerHeight;

function refuse(event, why) {
  event.preventDefault();
  showDropped(null, why);
}

// A screen at a time, so that every line passes the eye before the key approves.
function scrollOn() {
  scrollBy(0, innerHeight - document.querySelector(".bar").offsetHeight - 60);
  appearedAt = performance.now();
}

addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("main :is(a, button)")) refuse(event, "twice");
});
addEventListener("submit", (event) => {
  if (!event.target.closest("main")) return;
  if (isSent) refuse(event, "twice");
  else if (hasJustAppeared()) refuse(event, "changed");
  else isSent = true;
});
addEventListener("pageshow", (event) => {
  if (event.persisted) [appearedAt, isSent] = [performance.now(), false];
});

addEventListener("keydown", (event) => {
  const typing = event.target.matches("input");
  if (isBounce(event) && (event.key === "Enter" || (event.key === " " && event.target.matches("button")))) {
    return refuse(event, "bounce");
  }
  // The held key that led here is no part of a reason.
  if (typing && event.repeat && !event.target.value) return event.preventDefault();
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector(".menu[open]")) return;
  if (typing) return event.key === "Escape" ? event.target.blur() : undefined;
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const control = [...document.querySelectorAll("main [data-key]")].find((each) => each.dataset.key === key);
  if (!control || (key.length === 1 && !("shortcuts" in document.body.dataset))) return;
  event.preventDefault();
  if (isBounce(event)) showDropped(null, "bounce");
  else if (key === "a" && hasJustAppeared()) showDropped(null, "changed");
  else if (key === "a" && isBelowTheScreen(control)) scrollOn();
  else control.click();
}, true);

document.querySelector("[data-focus]")?.focus({ preventScroll: true });
