// Each key presses a control of the focused row, so it can do nothing that a click could not.

import { isBounce } from "./bounce.js";
import { bringIntoSight, decidedBefore, hasJustArrived, isInSight, move } from "./focus.js";
import { closePanel, hasDraft, panelOf, rowOf } from "./rows.js";
import { batchButton } from "./selection.js";
import { showDropped } from "./toast.js";
import { expectForm, expectNoForm, formCame, isTyping, takeAsTyping } from "./typeahead.js";

const FORMS = { r: "reject", e: "edit", q: "ask" };
const search = document.querySelector("input[type=search]");

function press(li, key) {
  if (key === "Enter" && panelOf(li)) return closePanel(li);
  const place = key === "u" || key === "x" ? li : (panelOf(li) ?? li);
  const control = place.querySelector(`[data-key="${key}"]`);
  if (control) control.click();
  else showDropped(li, "noSuch");
}

function approve(li) {
  if (hasJustArrived(li)) return showDropped(li, "arrived");
  if (isInSight(li)) return press(li, "a");
  bringIntoSight(li);
  showDropped(li, "outOfSight");
}

// The focus has left the row that was just decided, and this key still means that row.
function undo(li) {
  const decided = li?.querySelector('[data-key="u"]') ? null : decidedBefore(li);
  const ofBatch = document.querySelector('.batch-notice [data-key="u"]:enabled');
  if (decided?.querySelector('.row [data-key="u"]')) press(decided, "u");
  else if (li) press(li, "u");
  else if (ofBatch) ofBatch.click();
  else showDropped(null, "noRow");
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
  const typing = event.target.matches("input:not(.pick *), textarea, select");
  // A held Enter or space would press whichever button has come into focus.
  if (event.repeat && li && (event.key === "Enter" ? !event.target.matches("textarea") : event.key === " " && !typing)) {
    return event.preventDefault();
  }
  const isChord = (event.ctrlKey || event.metaKey) && !event.getModifierState("AltGraph");
  if (isChord || document.querySelector("dialog[open], .enlarged:popover-open")) return;
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  // A held key that asked for the form is no part of its text.
  if (!typing && (event.repeat ? isTyping() : takeAsTyping(event, key in FORMS))) return event.preventDefault();
  if (event.ctrlKey || event.altKey) return;
  if (event.key === "Escape" && li) return typing || hasDraft(li) ? li.focus() : closePanel(li);
  if (typing || event.repeat || (event.key.length === 1 && !("shortcuts" in document.body.dataset))) return;

  if (key === "?") document.getElementById("help").showModal();
  else if (key === "j" || key === "k") move(li, key === "j" ? 1 : -1);
  else if (key in FORMS) openForm(li, key);
  else if (key === "/" && search) search.focus();
  else if (key === "b" && batchButton()) batchButton().click();
  else if (key === "Enter" && li && (event.target === li || event.target.matches(".pick *"))) press(li, key);
  else if (!["a", "u", "x"].includes(key)) return;
  else if (isBounce(event)) showDropped(li, "bounce");
  else if (key === "u") undo(li);
  else if (!li) showDropped(null, "noRow");
  else if (key === "a") approve(li);
  else press(li, key);
  event.preventDefault();
});
