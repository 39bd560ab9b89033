// Keeps the page current and sends its forms without a reload. Without it, links and forms still work.
"use strict";

const POLL_MS = 1000;
let version = document.body.dataset.version;
let asked = 0;
let dragged = null; // board.js sets it, and the page stands still meanwhile
let clicked = null;
const TEXTS = "textarea, input[type=text]";
const texts = document.getElementById("texts").dataset;

const isField = (node) => node.matches("input:not([type=hidden]), textarea, select");
const isChanged = (field) =>
  field.matches("select")
    ? field.selectedIndex !== Math.max(0, [...field.options].findIndex((option) => option.defaultSelected))
    : field.type === "checkbox"
      ? field.checked !== field.defaultChecked
      : field.value !== field.defaultValue;
const holdsTyping = (node) =>
  [...(node.querySelectorAll?.("textarea") ?? [])].some((field) => field.value && isChanged(field));
const keyOf = (node) => `${node.nodeName}#${node.getAttribute?.("id") ?? ""}`;

// Makes `node` look like `fresh` with the fewest changes, so that focus, selection and scrolling stay.
function morph(node, fresh) {
  if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.data !== fresh.data) node.data = fresh.data;
    return;
  }
  const isEmptyAndFocused = node === document.activeElement && !node.defaultValue && !fresh.defaultValue;
  if (isField(node) && (isChanged(node) || isEmptyAndFocused)) return;
  // A form that is being typed into goes on naming the version that the typing began from.
  if ("seen" in node.dataset) {
    node.latest = fresh.value;
    if ([...node.form.querySelectorAll(TEXTS)].some(isChanged)) return;
  }
  for (const name of new Set([...node.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || name === "aria-busy" || value === node.getAttribute(name)) continue;
    if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  if ("keep" in node.dataset) return;
  const unused = [...node.childNodes];
  const wanted = [...fresh.childNodes].map((child) => {
    const at = unused.findIndex((old) => keyOf(old) === keyOf(child));
    if (at < 0) return child;
    const [old] = unused.splice(at, 1);
    morph(old, child);
    return old;
  });
  for (const old of unused) {
    if (holdsTyping(old)) {
      old.classList.add("outdated");
      old.dataset.outdated = texts.outdated;
    } else old.remove();
  }
  // Moving a node would take the focus from it, so its siblings move around it instead.
  let place = node.firstChild;
  for (const child of wanted) {
    while (unused.includes(place)) place = place.nextSibling;
    if (child === place || child.contains(document.activeElement)) place = child.nextSibling;
    else node.insertBefore(child, place);
  }
}

function showEnd() {
  const thread = document.getElementById("thread");
  if (thread) thread.scrollTop = thread.scrollHeight;
}

async function update() {
  const mine = ++asked;
  const link = document.getElementById("link");
  try {
    const response = await fetch(location.href, { headers: { "If-None-Match": version }, cache: "no-store" });
    const text = await response.text();
    if (mine !== asked || dragged) return;
    link.textContent = response.status === 401 ? texts.signedOut : "";
    if (response.status === 304 || response.status === 401) return;
    const fresh = new DOMParser().parseFromString(text, "text/html");
    const thread = document.getElementById("thread");
    const atEnd = thread && thread.scrollHeight - thread.scrollTop - thread.clientHeight < 80;
    const focused = document.activeElement.getAttribute("id");
    if (!response.ok) {
      link.textContent = fresh.getElementById("problem")?.textContent ?? text;
      return;
    }
    // The button that the author has just pressed stays where it is on the screen.
    const anchor = clicked?.matches(":hover, :focus") ? clicked : null;
    const top = anchor?.getBoundingClientRect().top;
    morph(document.getElementById("page"), fresh.getElementById("page"));
    if (anchor?.checkVisibility()) scrollBy(0, anchor.getBoundingClientRect().top - top);
    if (focused && document.activeElement === document.body) {
      document.getElementById(focused)?.focus({ preventScroll: true });
    }
    if (atEnd) showEnd();
    document.title = fresh.title;
    version = fresh.body.dataset.version;
  } catch {
    link.textContent = texts.noAnswer;
  }
}

async function poll() {
  if (!document.hidden) await update().then(followOutput);
  setTimeout(poll, POLL_MS);
}

let fading;
function tell(text, failed) {
  const toast = document.getElementById("toast");
  toast.textContent = text;
  toast.className = failed ? "failed" : "";
  clearTimeout(fading);
  if (!failed) fading = setTimeout(() => (toast.textContent = ""), 3000 + 40 * text.length);
}

async function send(action, body) {
  try {
    const response = await fetch(action, { method: "POST", body, headers: { Accept: "application/json" } });
    const isJson = response.headers.get("Content-Type") === "application/json";
    const other = response.status === 401 ? texts.signedOut : null;
    tell(isJson ? (await response.json()).message : (other ?? (await response.text())), !response.ok);
    return response.ok;
  } catch {
    tell(texts.notConfirmed, true);
    return false;
  }
}

// Puts a form back to its defaults, but for the choices that are marked to stay.
function reset(form) {
  const staying = [...form.querySelectorAll("[data-stays]")].map((field) => [field, field.value]);
  form.reset();
  for (const [field, value] of staying) field.value = value;
}

async function showResult() {
  saveDrafts();
  version = "";
  await update();
  showEnd();
}

// A form for one message after another is emptied at once, and its messages go out in their order.
let sending = Promise.resolve();
function sendInTurn(form, action, body) {
  const typed = [...form.elements].filter(isField).filter(isChanged);
  const before = typed.map((field) => ({ field, value: field.value, checked: field.checked }));
  reset(form);
  sending = sending.then(async () => {
    if (await send(action, body)) return void showResult();
    for (const { field, value, checked } of before) {
      if (!field.matches(TEXTS)) Object.assign(field, { value, checked });
      else field.value = [value, field.value].filter(Boolean).join(field.matches("textarea") ? "\n" : " ");
    }
    saveDrafts();
  });
}

async function sendOnce(form, action, body) {
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  if (await send(action, body)) {
    // Only what was sent is cleared: more may have been typed meanwhile.
    for (const field of form.querySelectorAll(TEXTS)) {
      const text = body.get(field.name);
      if (field.value === text) field.value = field.defaultValue;
      else if (!field.defaultValue && field.value.startsWith(text)) field.value = field.value.slice(text.length);
    }
    if (!holdsTyping(form)) reset(form);
    await showResult();
  } else {
    // The author has been told of the newer version, and may now replace it.
    await update();
    for (const field of form.querySelectorAll("[data-seen]")) field.value = field.latest ?? field.value;
  }
  form.ariaBusy = null;
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  event.preventDefault();
  const action = event.submitter?.getAttribute("formaction") ?? form.action;
  const body = new URLSearchParams(new FormData(form, event.submitter));
  if (form.matches(".repeats, :has(.enter-sends)")) sendInTurn(form, action, body);
  else sendOnce(form, action, body);
});

// The second click of a double click must not press a button that has just slid under the pointer.
document.addEventListener(
  "click",
  (event) => {
    const button = event.target.closest?.("button") ?? null;
    if (event.detail > 1 && button && button !== clicked) event.preventDefault();
    else clicked = button;
  },
  true,
);

// What is typed and not sent stays with its page for as long as the tab is open.
const draftFields = () => [...document.querySelectorAll("#page form[id][method=post] :is(textarea, input[type=text])")];
const draftKey = (field) => JSON.stringify([location.pathname, field.form.getAttribute("id"), field.name]);

function saveDrafts() {
  for (const field of draftFields()) {
    if (isChanged(field)) sessionStorage.setItem(draftKey(field), JSON.stringify([field.defaultValue, field.value]));
    else sessionStorage.removeItem(draftKey(field));
  }
}

function restoreDrafts() {
  for (const field of draftFields()) {
    const [base, draft] = JSON.parse(sessionStorage.getItem(draftKey(field))) ?? [];
    if (base === field.defaultValue) field.value = draft;
  }
  // The browser puts choices back too, and none may stay hidden.
  for (const field of document.querySelectorAll("#page details :is(input:not([type=hidden]), textarea, select)")) {
    if (isChanged(field)) field.closest("details").open = true;
  }
}

// Keeps each open view of a turn's output at the latest, and reads it once more when the turn has ended.
async function followOutput() {
  for (const view of document.querySelectorAll("details[open] > [data-output]")) {
    if (view.isComplete) continue;
    const isRunning = "running" in view.dataset;
    const response = await fetch(view.dataset.output, { cache: "no-store" }).catch(() => null);
    const text = response?.ok ? await response.text().catch(() => null) : null;
    if (text === null) continue;
    view.isComplete = !isRunning;
    if (text === view.textContent || getSelection().toString()) {
      view.isComplete &&= text === view.textContent;
      continue;
    }
    const atEnd = view.scrollHeight - view.scrollTop - view.clientHeight < 40;
    view.textContent = text;
    if (atEnd) view.scrollTop = view.scrollHeight;
  }
}

document.addEventListener("keydown", (event) => {
  const field = event.target;
  if (event.key === "Escape") tell("");
  if (event.key !== "Enter" || event.isComposing || !field.matches("textarea")) return;
  const plain = field.matches(".enter-sends") && !event.shiftKey && matchMedia("(hover: hover)").matches;
  if (plain || event.ctrlKey || event.metaKey) {
    event.preventDefault();
    field.form.requestSubmit();
  }
});

document.addEventListener("input", saveDrafts);
document.addEventListener("toggle", followOutput, true);
addEventListener("pageshow", restoreDrafts);
document.getElementById("toast").addEventListener("click", () => tell(""));
document.addEventListener("visibilitychange", () => document.hidden || update());
document.querySelector("main [aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" });
showEnd();
setTimeout(poll, POLL_MS);
