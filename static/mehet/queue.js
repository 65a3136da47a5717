// Joins htmx's requests to the rows.

import "./countdown.js";
import "./keys.js";
import { hasLostAim } from "./aim.js";
import { moveOn } from "./focus.js";
import { hasPaceChanged, isDrawnBeforeHaste } from "./haste.js";
import { catchUp, setState, source } from "./live.js";
import { closePanel, hasJustChanged, hasJustMoved, isUnseen, list, merge, panelOf, rowOf } from "./rows.js";
import { showDropped, tell, toast } from "./toast.js";
import { expectForm, expectNoForm, formCame, isTyping } from "./typeahead.js";

const DECIDES = /\/(approve|reject|edit|resolve|retry|dismiss)(\?|$)/;

let wasClicked = false; // Whether the last control was pressed by a pointer, and not by a key.

const formOf = (control) => control.getAttribute("href")?.match(/\?form=(\w+)$/)?.[1];

function whyDropped(event, li, control) {
  const byPointer = event.detail > 0;
  if (event.detail > 1) return "twice";
  if (li.ariaBusy) return "busy";
  if (!byPointer && formOf(control)) return null; // It only opens a form, for the row that has the focus.
  if (control.matches('.row button[data-key="a"]') && isDrawnBeforeHaste(li)) {
    catchUp(li.dataset.proposal);
    return "changed";
  }
  const isSurprise = control.form && (byPointer ? hasLostAim() : isUnseen(li));
  return isSurprise || hasJustChanged(li) || (byPointer && hasJustMoved()) ? "changed" : null;
}

// In the capturing phase, so that neither htmx nor the browser sees a click that does not count.
list.addEventListener(
  "click",
  (event) => {
    const li = rowOf(event.target);
    const control = event.target.closest("a, button");
    if (!li || !control) return;
    if (control.matches("a") && (event.ctrlKey || event.metaKey)) return event.stopPropagation();
    const why = whyDropped(event, li, control);
    wasClicked = event.detail > 0;
    const closes = control.matches("[data-close]") || (control.matches(".line") && panelOf(li));
    if (!why && formOf(control)) expectForm(li, formOf(control));
    if (!why && !closes) return;
    event.preventDefault();
    event.stopPropagation();
    if (!why) closePanel(li);
    else if (formOf(control) && why !== "twice") expectNoForm(li, why);
    else showDropped(li, why);
  },
  true,
);

// The second click of a pair was meant for the button on the page before this one.
addEventListener("click", (event) => {
  if (event.detail < 2 || !event.target.closest(".batch-notice button")) return;
  event.preventDefault();
  showDropped(null, "twice");
});

// Filters that are not in use stay out of the address.
document.getElementById("queue-filters")?.addEventListener("formdata", ({ formData }) => {
  for (const [name, value] of [...formData]) if (!value) formData.delete(name);
});

function answered(xhr, { asked, decided, li }) {
  if (xhr.getResponseHeader("HX-Redirect")) return;
  const template = document.createElement("template");
  template.innerHTML = xhr.responseText;
  const answer = document.adoptNode(template.content);
  if (answer.querySelector("[data-proposal], [data-staying]")) {
    const refusal = answer.querySelector("[data-refusal]");
    if (refusal) tell(refusal.textContent);
    merge(answer, { asked, decided, li });
    if (hasPaceChanged()) catchUp();
  } else if (asked) {
    tell(decided && (xhr.status === 0 || xhr.status >= 500) ? toast.dataset.unsure : toast.dataset.failed);
  } else if (xhr.status === 404) {
    location.reload();
  } else {
    setState("offline");
  }
}

document.body.addEventListener("htmx:beforeRequest", (event) => {
  const { xhr, requestConfig } = event.detail;
  if (requestConfig.elt.matches(".brief")) return; // It only fills its own box.
  const li = rowOf(requestConfig.elt);
  const [decides, byPointer] = [requestConfig.verb === "post" && DECIDES.test(requestConfig.path), wasClicked];
  if (li) li.ariaBusy = "true";
  if (li && !li.contains(document.activeElement)) li.focus({ preventScroll: true });
  xhr.addEventListener("loadend", () => {
    if (li) li.ariaBusy = null;
    const asked = requestConfig.elt !== source;
    answered(xhr, { asked, decided: asked && requestConfig.verb === "post", li });
    if (li && !li.contains(document.activeElement) && document.activeElement === document.body) li.focus();
    const isDecided = decides && xhr.status === 200 && !li.querySelector("[data-only-saved], .lesson");
    // Someone who has gone elsewhere meanwhile, or is typing, keeps the focus where it is.
    if (isDecided && li.contains(document.activeElement) && !isTyping()) moveOn(li, { byPointer });
    if (li) formCame(li);
    if (li) catchUp(li.dataset.proposal); // Pushes were ignored while it was busy.
  });
});
