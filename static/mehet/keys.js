// Each key presses a control of the focused row, so it can do nothing that a click could not.

import { closePanel, hasDraft, panelOf, rowOf, rows } from "./rows.js";
import { showDropped } from "./toast.js";
import { expectForm, expectNoForm, formCame, isTyping, takeAsTyping } from "./typeahead.js";

const FORMS = { r: "reject", e: "edit" };

function move(li, step) {
  const all = rows();
  const next = li ? all[all.indexOf(li) + step] : all.at(step > 0 ? 0 : -1);
  next?.focus({ preventScroll: true, focusVisible: true });
  next?.scrollIntoView({ block: "nearest" });
}

function press(li, key) {
  if (key === "Enter" && panelOf(li)) return closePanel(li);
  const place = key === "u" ? li : (panelOf(li) ?? li);
  const control = place.querySelector(`[data-key="${key}"]`);
  if (control) control.click();
  else showDropped(li, "noSuch");
}

function openForm(li, key) {
  if (li?.ariaBusy) return expectForm(li, FORMS[key], () => openForm(li, key));
  const control = li?.querySelector(`.panel [data-key="${key}"]`) ?? li?.querySelector(`[data-key="${key}"]`);
  const open = li?.querySelector(`.panel[data-form="${FORMS[key]}"] [data-focus]`);
  if (open) {
    expectForm(li, FORMS[key]);
    open.focus();
    formCame(li);
  } else if (control && !hasDraft(li)) control.click();
  else expectNoForm(li, li ? "noSuch" : "noRow");
}

addEventListener("keydown", (event) => {
  const li = rowOf(event.target);
  const typing = event.target.matches("input, textarea, select");
  // A held Enter or space would press whichever button has come into focus.
  if (event.repeat && li && (event.key === "Enter" ? !event.target.matches("textarea") : event.key === " " && !typing)) {
    return event.preventDefault();
  }
  const isChord = (event.ctrlKey || event.metaKey) && !event.getModifierState("AltGraph");
  if (isChord || document.querySelector("dialog[open]")) return;
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  // A held key that asked for the form is no part of its text.
  if (!typing && (event.repeat ? isTyping() : takeAsTyping(event, key in FORMS))) return event.preventDefault();
  if (event.ctrlKey || event.altKey) return;
  if (event.key === "Escape" && li) return typing || hasDraft(li) ? li.focus() : closePanel(li);
  if (typing || event.repeat || (event.key.length === 1 && !("shortcuts" in document.body.dataset))) return;

  if (key === "?") document.getElementById("help").showModal();
  else if (key === "j" || key === "k") move(li, key === "j" ? 1 : -1);
  else if (key in FORMS) openForm(li, key);
  else if (li && (key === "a" || key === "u" || (key === "Enter" && event.target === li))) press(li, key);
  else if (key === "a" || key === "u") showDropped(null, "noRow");
  else return;
  event.preventDefault();
});
