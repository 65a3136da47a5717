// The ticked rows. Their form only leads to a page that shows every line, so nothing here decides.

import { tell } from "./toast.js";

const form = document.getElementById("selection");
const all = document.getElementById("select-all");
const boxes = () => [...document.querySelectorAll("#rows .pick input")];
const ticked = () => boxes().filter((box) => box.checked);

export function showSelection() {
  if (!form) return;
  const chosen = ticked();
  const text = chosen.length ? form.dataset.count.replace("#", chosen.length) : "";
  const status = document.getElementById("selected");
  if (status.textContent !== text) status.textContent = text;
  all.checked = chosen.length > 0;
  all.indeterminate = all.checked && chosen.length < boxes().length;
}

// A tick is for one version. `asked` is true where the person changed the row themselves, and needs no telling.
export function carryTickOver(oldRow, newRow, { asked }) {
  const [old, fresh] = [oldRow, newRow].map((row) => row.querySelector(".pick input"));
  if (!old?.checked) return;
  if (fresh?.value === old.value) fresh.checked = true;
  else if (!asked) tell(form.dataset.changed.replace("#", () => oldRow.querySelector(".line").textContent));
}

// The button that leads to the review: of the ticked rows, or else of all that a rule allows.
export function batchButton() {
  if (!form || !ticked().length) return document.querySelector("#batch-offer button");
  const verdict = ticked().some((box) => "batchable" in box.dataset) ? "approve" : "reject";
  return form.querySelector(`button[value=${verdict}]`);
}

if (form) {
  const most = Number(form.dataset.most);
  all.hidden = false;
  addEventListener("change", ({ target }) => {
    if (target === all) boxes().forEach((box, index) => (box.checked = all.checked && index < most));
    else if (target.form !== form) return;
    if (ticked().length > most) {
      target.checked = false;
      tell(form.dataset.full);
    }
    showSelection();
  });
  showSelection();
}
