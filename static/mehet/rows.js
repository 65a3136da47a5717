// Puts the server's rows on the page, by one rule: nothing moves or changes under a hand that is about to click.

import { keepingAim } from "./aim.js";
import { announce } from "./announce.js";
import { restartLook } from "./looks.js";
import { carryTickOver, showSelection } from "./selection.js";

export const FREEZE_MS = 500;
const NEWS_FREEZE_MS = 1500; // After a change of its terms or warnings that this person did not make.
const LINGER_MS = 4000;
const MOST_HELD = 100;

export const list = document.getElementById("rows");
const showNew = document.getElementById("show-new");
const clear = document.getElementById("clear");
const title = document.title.replace(/^\(\d+\+?\) /, "");
const held = new Map(); // New rows that belong above others, and wait behind "3 new".
const frozenUntil = new WeakMap();
const unseen = new WeakSet(); // Rows that got a new version while they had the focus.
const leavingSince = new WeakMap();
let movedAt = -Infinity;
let pointerInside = false;
let hasGap = false; // Rows were left out above those that are shown.

export const rows = () => [...list.children];
export const rowOf = (element) => element?.closest?.("#rows > li");
export const knownIds = () => [...rows().map((li) => li.dataset.proposal), ...held.keys()];
// Further new rows are left out, so showing them takes a new page.
export const isOverflowing = () => held.size >= MOST_HELD;
export const panelOf = (li) => li.querySelector(".panel");
export const hasJustChanged = (li) => performance.now() < (frozenUntil.get(li) ?? 0);
export const hasJustMoved = () => performance.now() - movedAt < FREEZE_MS;
// It is true once. The person has then been told, and their next key is meant.
export const isUnseen = (li) => unseen.delete(li);
const hasNoHover = () => matchMedia("(hover: none)").matches;

function freeze(li, milliseconds = FREEZE_MS) {
  frozenUntil.set(li, Math.max(frozenUntil.get(li) ?? 0, performance.now() + milliseconds));
}

function noticingMoves(change, asked = null) {
  const before = new Map(rows().map((li) => [li, li.offsetTop]));
  keepingAim(asked, change);
  if ([...before].some(([li, top]) => li.isConnected && li.offsetTop !== top)) movedAt = performance.now();
}

function wording(element) {
  const copy = element.cloneNode(true);
  copy.querySelectorAll(".clock, .dates, [data-countdown], .brief").forEach((part) => part.remove());
  const versions = [...copy.querySelectorAll("[name=version], .pick input")].map((input) => input.value);
  return copy.textContent + versions + copy.querySelectorAll("[data-batchable]").length;
}

export function hasDraft(li) {
  return [...li.querySelectorAll(".panel :is(input, textarea, option)")].some(
    (field) =>
      field.selected !== field.defaultSelected ||
      field.checked !== field.defaultChecked ||
      ("defaultValue" in field && field.value !== field.defaultValue),
  );
}

function replace(li, old, fresh) {
  const hadFocus = old.contains(document.activeElement);
  old.replaceWith(fresh);
  htmx.process(fresh);
  if (hadFocus) li.focus({ preventScroll: true });
}

function updateRow(li, fresh, { asked }) {
  const [old, row] = [li, fresh].map((item) => item.querySelector(".row"));
  const { height } = old.getBoundingClientRect(); // Before the new state restyles the old row.
  if (li.dataset.state === "pending") li.dataset.wasPending = "";
  if (asked) unseen.delete(li);
  else if (fresh.dataset.version !== li.dataset.version) {
    freeze(li, NEWS_FREEZE_MS);
    restartLook(li);
    if (li.contains(document.activeElement)) unseen.add(li);
  }
  Object.assign(li.dataset, fresh.dataset);
  if (wording(old) === wording(row)) {
    old.querySelector(".clock").replaceWith(row.querySelector(".clock"));
    return;
  }
  row.style.minHeight = `${height}px`;
  carryTickOver(old, row, { asked });
  replace(li, old, row);
  freeze(li);
}

function updatePanel(li, panel, { asked, decided }) {
  const old = panelOf(li);
  if (!asked) {
    // A push follows every refusal within moments, and must not take the words away unread.
    const refusal = old?.querySelector(":scope > [role=alert]");
    const isPast = refusal?.matches("[data-only-saved]") && li.dataset.state !== "pending";
    if (refusal?.dataset.version === li.dataset.version && !isPast) panel.lastElementChild.before(refusal.cloneNode(true));
    const typing = old?.contains(document.activeElement) && document.activeElement.matches("input, textarea, select");
    const formStillOpen = old?.dataset.form && li.dataset.state === "pending";
    if (!old || typing || formStillOpen || hasDraft(li) || wording(old) === wording(panel)) return;
  }
  if (old) {
    const height = `${old.getBoundingClientRect().height}px`;
    if (decided || !asked) panel.style.minHeight = height;
    // Growing would push the rows below it from under a hand. It scrolls instead, unless it has something to ask.
    const isQuiet = !asked || (decided && !panel.querySelector("[role=alert]"));
    if (isQuiet && li.nextElementSibling && (pointerInside || hasNoHover())) panel.style.maxHeight = height;
    replace(li, old, panel);
  } else {
    li.append(panel);
    htmx.process(panel);
  }
  const field = asked ? (panel.querySelector("[aria-invalid]") ?? panel.querySelector("[data-focus]")) : null;
  if (field) field.focus();
  else freeze(li);
  if (field?.matches("input")) field.select();
  if (asked && (!old || field)) li.scrollIntoView({ block: "nearest" });
  field?.scrollIntoView({ block: "nearest" }); // The row may be taller than the screen.
}

function isBefore(one, other) {
  const [a, b] = [one, other].map((li) => li.dataset.position);
  return "descending" in list.dataset ? a > b : a < b;
}

// Either end may be missing, which stands for that end of the list.
export function heldBetween(upper, lower) {
  return [...held.values()].some((li) => (!upper || isBefore(upper, li)) && (!lower || isBefore(li, lower)));
}

function insert(li, before = null) {
  list.insertBefore(li, before);
  htmx.process(li);
  freeze(li);
}

function add(li) {
  const staying = rows().filter((other) => !leavingSince.has(other));
  const mustWait = staying.some((other) => isBefore(li, other));
  if (mustWait && isOverflowing()) return;
  announce(li);
  if (mustWait) held.set(li.dataset.proposal, li);
  else insert(li);
}

function showCounts() {
  if (!showNew) return;
  showSelection();
  // A tab in the background shows only its title.
  const waiting = document.getElementById("count-queue").textContent;
  document.title = waiting === "0" ? title : `(${waiting}) ${title}`;
  const { text, reload } = showNew.dataset;
  showNew.hidden = !held.size && !hasGap;
  showNew.textContent = held.size ? text.replace("#", isOverflowing() ? `${MOST_HELD}+` : held.size) : reload;
  clear.hidden = !rows().some((li) => leavingSince.has(li));
}

function noteWhoStays(ids) {
  for (const li of rows()) {
    if (ids.has(li.dataset.proposal)) leavingSince.delete(li);
    else if (!leavingSince.has(li)) leavingSince.set(li, performance.now());
  }
  for (const id of held.keys()) if (!ids.has(id)) held.delete(id);
}

function replacePart(old, part) {
  const hadFocus = old.contains(document.activeElement);
  old.replaceWith(part);
  if (hadFocus) part.querySelector("button, a")?.focus({ preventScroll: true });
}

// `asked` is true for the answer to this person's own click, which alone may replace a form.
export function merge(fragment, how) {
  const staying = fragment.querySelector("[data-staying]")?.dataset.staying.split(" ");
  noticingMoves(() => {
    if (staying) noteWhoStays(new Set(staying));
    for (const fresh of fragment.querySelectorAll("[data-proposal]")) {
      const id = fresh.dataset.proposal;
      const li = rows().find((row) => row.dataset.proposal === id);
      if (!li) {
        if (staying?.includes(id)) held.has(id) ? held.set(id, fresh) : add(fresh);
      } else if (Number(fresh.dataset.sequence) >= Number(li.dataset.sequence) && (how.asked || !li.ariaBusy)) {
        updateRow(li, fresh, how);
        if (panelOf(fresh)) updatePanel(li, panelOf(fresh), how);
      }
    }
    for (const part of fragment.querySelectorAll("[data-fresh]")) {
      const old = document.getElementById(part.id);
      // A part with a countdown differs every time, so it names what really matters.
      const isSame = part.dataset.digest ? part.dataset.digest === old?.dataset.digest : old?.isEqualNode(part);
      if (old && !isSame) replacePart(old, part);
    }
  }, how.li);
  showCounts();
}

export function closePanel(li) {
  if (list.dataset.single) return;
  noticingMoves(() => panelOf(li)?.remove(), li);
  li.focus({ preventScroll: true });
}

function removeDecided(mayGo) {
  const gone = rows().filter((li) => leavingSince.has(li) && !hasDraft(li) && mayGo(li));
  if (gone.length) noticingMoves(() => gone.forEach((li) => li.remove()));
  if (!list.children.length) showHeld();
  showCounts();
}

export function showHeld() {
  const shown = [...held.values()];
  hasGap ||= isOverflowing();
  noticingMoves(() => {
    for (const li of shown) insert(li, rows().find((other) => isBefore(li, other)));
  });
  held.clear();
  showCounts();
  return shown;
}

function tick() {
  // A finger gives no warning of where it will land, so on a touch screen rows go only when asked.
  if (!showNew || pointerInside || list.matches(":hover") || hasNoHover()) return;
  removeDecided((li) => {
    const since = Math.max(leavingSince.get(li), (frozenUntil.get(li) ?? 0) - FREEZE_MS);
    const inUse = li.querySelector("[data-countdown], .lesson, :focus-visible") || li.matches(":focus-visible");
    return performance.now() - since > LINGER_MS && !inUse;
  });
}

list.addEventListener("pointerenter", () => (pointerInside = true));
list.addEventListener("pointerleave", () => {
  pointerInside = false;
  if (!hasNoHover()) noticingMoves(() => list.querySelectorAll(".panel").forEach((panel) => (panel.style.maxHeight = "")));
});
list.addEventListener("focusout", (event) => {
  const li = rowOf(event.target);
  if (li && event.relatedTarget && !li.contains(event.relatedTarget)) unseen.delete(li);
});
showNew?.addEventListener("click", () => {
  const wouldLoseWork = rows().some(hasDraft) || list.querySelector(".pick input:checked");
  if (!held.size || (isOverflowing() && !wouldLoseWork)) location.reload();
  else showHeld();
});
clear?.addEventListener("click", () => removeDecided((li) => !li.querySelector("[data-countdown]")));
setInterval(tick, 250);
