// What is typed after asking for a form belongs to that form, however late it comes, and is never a command.

import { showDropped, toast } from "./toast.js";

const PAUSE_MS = 1500; // Where no form comes, the keys are commands again after this much silence.

const unsent = new WeakMap(); // By row: text whose form did not come, for the next time that it is asked for.
let typing = null;

export function expectForm(li, form) {
  const kept = unsent.get(li);
  typing = { li, form, text: kept?.form === form ? kept.text : "", isComing: true, at: performance.now() };
  unsent.delete(li);
}

export function expectNoForm(li, why) {
  typing = { li, why, text: "", isComing: false, at: performance.now() };
  showDropped(li, why);
}

export function formCame(li) {
  if (typing?.li !== li || !typing.isComing) return;
  const field = document.activeElement;
  if (!li.contains(field) || !field.matches("input, textarea, select")) {
    unsent.set(li, typing);
    typing = { li, why: "noForm", text: "", isComing: false, at: performance.now() };
    return toast.hidden && showDropped(li, "noForm"); // Otherwise the toast has just said why.
  }
  if (typing.text && typeof field.selectionStart === "number") {
    field.setRangeText(typing.text, field.selectionStart, field.selectionEnd, "end");
  } else if (typing.text) showDropped(li, "early");
  typing = null;
}

export const isTyping = () => typing?.isComing === true;

// Says whether the key was taken as typing.
export function takeAsTyping(event) {
  if (typing && !typing.isComing && performance.now() - typing.at > PAUSE_MS) typing = null;
  if (event.key === "Escape") typing = null;
  if (!typing || !([...event.key].length === 1 || ["Backspace", "Enter"].includes(event.key))) return false;
  typing.at = performance.now();
  // Enter would send a form that nobody has seen.
  if (!typing.isComing || event.key === "Enter") showDropped(typing.li, typing.why ?? "early");
  else typing.text = event.key === "Backspace" ? [...typing.text].slice(0, -1).join("") : typing.text + event.key;
  return true;
}

addEventListener("pointerdown", () => typing && !typing.isComing && (typing = null));
