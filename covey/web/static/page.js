// Keeps the page current and sends its forms without a reload. Without it, links and forms still work.
"use strict";

const POLL_MS = 1000;
let version = document.body.dataset.version;
let asked = 0;
let dragged = null;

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
  if (isField(node) && (isChanged(node) || node === document.activeElement)) return;
  for (const name of new Set([...node.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || name === "aria-busy" || value === node.getAttribute(name)) continue;
    if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  const unused = [...node.childNodes];
  const wanted = [...fresh.childNodes].map((child) => {
    const at = unused.findIndex((old) => keyOf(old) === keyOf(child));
    if (at < 0) return child;
    const [old] = unused.splice(at, 1);
    morph(old, child);
    return old;
  });
  for (const old of unused) {
    if (holdsTyping(old)) old.classList.add("outdated");
    else old.remove();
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
    link.textContent = response.status === 401 ? "You are signed out. Open the link that covey serve printed." : "";
    if (response.status === 304 || response.status === 401) return;
    const fresh = new DOMParser().parseFromString(text, "text/html");
    const thread = document.getElementById("thread");
    const atEnd = thread && thread.scrollHeight - thread.scrollTop - thread.clientHeight < 80;
    const focused = document.activeElement.getAttribute("id");
    if (!response.ok) {
      link.textContent = fresh.getElementById("problem")?.textContent ?? text;
      return;
    }
    morph(document.getElementById("page"), fresh.getElementById("page"));
    if (focused && document.activeElement === document.body) {
      document.getElementById(focused)?.focus({ preventScroll: true });
    }
    if (atEnd) showEnd();
    document.title = fresh.title;
    version = fresh.body.dataset.version;
  } catch {
    link.textContent = "covey serve does not answer. This is the state last seen.";
  }
}

async function poll() {
  if (!document.hidden) await update();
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
    const other = response.status === 401 ? "You are signed out." : null;
    tell(isJson ? (await response.json()).message : (other ?? (await response.text())), !response.ok);
    return response.ok;
  } catch {
    tell("covey serve did not answer. Look whether it was done before you send it again.", true);
    return false;
  }
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  event.preventDefault();
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  const sent = new FormData(form, event.submitter);
  if (await send(form.action, new URLSearchParams(sent))) {
    // Only what was sent is cleared: the next message may have been begun meanwhile.
    for (const field of form.querySelectorAll("textarea, input[type=text]")) {
      const text = sent.get(field.name);
      if (field.value.startsWith(text)) field.value = field.value.slice(text.length);
    }
    if (!holdsTyping(form) && !form.matches(".repeats")) form.reset();
    version = "";
    await update();
    showEnd();
  }
  form.ariaBusy = null;
});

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

const columnAt = (event) => dragged && event.target.closest?.("[data-column]");
document.addEventListener("dragstart", (event) => (dragged = event.target.closest?.("[data-move]")));
document.addEventListener("dragend", () => (dragged = null));
document.addEventListener("dragover", (event) => columnAt(event) && event.preventDefault());
document.addEventListener("drop", async (event) => {
  const column = columnAt(event);
  if (!column) return;
  event.preventDefault();
  if (column.contains(dragged)) return;
  await send(dragged.dataset.move, new URLSearchParams({ column: column.dataset.column }));
  await update();
});

document.getElementById("toast").addEventListener("click", () => tell(""));
document.addEventListener("visibilitychange", () => document.hidden || update());
document.querySelector("main [aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" });
showEnd();
setTimeout(poll, POLL_MS);
