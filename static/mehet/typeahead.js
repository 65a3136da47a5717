// What is typed after asking for a form belongs to that form, however late it comes, and is never a command.
// Where no form comes, that lasts until Esc or a click. A pause would not do, since people pause to wait for the form.

import { showDropped, tell, toast } from "./toast.js";

const PAUSE_MS = 1500; // After this much silence, a key that asks for a form is taken as a second try.
const FIELDS = "input:not([type=hidden]), textarea, select";

const unsent = new WeakMap(); // By row: text whose form did not come, for the next time that it is asked for.
let typing = null; // Its `texts` are for one field each, as Tab parts them.

// `askLater` asks for the form once the row has its answer to an earlier request.
export function expectForm(li, form, askLater = null) {
  const kept = unsent.get(li);
  typing = { li, form, askLater, texts: kept?.form === form ? kept.texts : [""], isComing: true };
  unsent.delete(li);
}

export function expectNoForm(li, why) {
  typing = { li, cause: toast.dataset[why], isComing: false, at: performance.now() };
  showDropped(li, why);
  sayThatKeysRest();
}

function sayThatKeysRest() {
  tell(`${typing.cause} ${toast.dataset.resting}`);
}

function fillIn(li, first) {
  const all = [...first.form.querySelectorAll(FIELDS)];
  typing.texts.forEach((text, step) => {
    const field = all[all.indexOf(first) + step];
    field?.focus();
    if (step && field?.matches("input")) field.select();
    if (text && typeof field?.selectionStart !== "number") showDropped(li, "early");
    else if (text) field.setRangeText(text, field.selectionStart, field.selectionEnd, "end");
  });
}

export function formCame(li) {
  if (typing?.li !== li || !typing.isComing) return;
  const field = document.activeElement;
  if (!typing.askLater && li.contains(field) && field.matches(FIELDS)) {
    fillIn(li, field);
    typing = null;
    return;
  }
  unsent.set(li, typing);
  if (typing.askLater) typing.askLater();
  else expectNoForm(li, "noForm");
}

export const isTyping = () => typing?.isComing === true;

// Says whether the key was taken as typing.
export function takeAsTyping(event, asksForForm) {
  if (event.key === "Escape") stopTyping();
  if (!typing) return false;
  const isText = [...event.key].length === 1 || event.key === "Backspace";
  if (!typing.isComing) {
    if (!(isText || event.key === "Enter") || (asksForForm && performance.now() - typing.at > PAUSE_MS)) return false;
    typing.at = performance.now();
    sayThatKeysRest();
  } else if (isText) {
    const text = typing.texts.pop();
    typing.texts.push(event.key === "Backspace" ? [...text].slice(0, -1).join("") : text + event.key);
  } else if (event.key === "Tab" && !event.shiftKey) typing.texts.push("");
  // Enter would send a form that nobody has seen.
  else if (/^(Enter|Tab|Delete|Home|End|Arrow)/.test(event.key)) showDropped(typing.li, "early");
  else return false;
  return true;
}

function stopTyping() {
  if (typing && !typing.isComing) toast.hidden = true;
  typing = null;
}

addEventListener("pointerdown", () => isTyping() || stopTyping());
