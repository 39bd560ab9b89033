// The side panel of the reading pages. Without this script, each link and form in it leads to a page of its own.
"use strict";

(() => {
  const side = document.getElementById("side");
  const content = document.getElementById("side-content");
  const reply = document.getElementById("side-reply");
  const changeSelection = document.getElementById("change-selection");
  const drafts = new Map(); // what was typed about a passage and not sent, by the passage
  const FORM_OVERHEAD_BYTES = 512; // for each file, and once more for the other fields
  let opener = null;
  let asked = 0;
  let selected = null;

  const elementOf = (node) => (node instanceof Element ? node : node?.parentElement);
  const fromTemplate = (id) => document.getElementById(id).content.cloneNode(true);
  const parsed = async (response) => new DOMParser().parseFromString(await response.text(), "text/html");

  function say(text, failed = false) {
    reply.textContent = text;
    reply.classList.toggle("failed", failed);
    if (text) reply.scrollIntoView({ block: "nearest" });
  }

  // An update of the page takes the mark off, so this also runs after each one.
  function markChosen() {
    const links = [...document.querySelectorAll("#text a")].filter((link) => link.href === opener?.href);
    const chosen = links.map((link) => (link.matches(".pilcrow") ? link.closest("[data-line]") : link));
    for (const old of document.querySelectorAll("[data-chosen]")) if (!chosen.includes(old)) delete old.dataset.chosen;
    for (const each of chosen) if (!each.dataset.chosen) each.dataset.chosen = "true";
  }

  function fill(...nodes) {
    const old = content.querySelector(".order");
    if (old) drafts.set(old.elements.passage.value, old.elements.text.value);
    content.replaceChildren(...nodes);
    const form = content.querySelector(".order");
    if (form) form.elements.text.value = drafts.get(form.elements.passage.value) ?? "";
    side.scrollTop = 0;
  }

  function open(from, ...nodes) {
    asked += 1;
    opener = from;
    side.hidden = false;
    fill(...nodes);
    say("");
    markChosen();
  }

  function close() {
    const back = side.contains(document.activeElement) || document.activeElement === document.body ? opener : null;
    open(null);
    side.hidden = true;
    back?.focus({ preventScroll: true });
  }

  // On a phone the panel rises from below, and must not cover what it is about.
  function keepInSight(element) {
    const panel = side.getBoundingClientRect();
    const place = element.getBoundingClientRect();
    const hidden = place.bottom + 16 - panel.top;
    if (panel.left < place.right && hidden > 0) scrollBy(0, Math.min(hidden, Math.max(0, place.top - 16)));
  }

  async function showAccount(link, takesFocus) {
    open(link);
    say(side.dataset.waiting);
    const mine = asked;
    if (takesFocus) side.focus({ preventScroll: true });
    try {
      const page = await parsed(await fetch(link.href));
      if (mine !== asked) return;
      const account = page.getElementById("account");
      if (!account) return say((page.getElementById("problem") ?? page.body).textContent.trim(), true);
      fill(...account.childNodes);
      say("");
      const spoken = content.querySelector(".spoken");
      if (spoken) spoken.scrollTop = (spoken.querySelector("mark")?.offsetTop ?? 0) - spoken.clientHeight / 3;
      keepInSight([...document.querySelectorAll("[data-chosen]")].at(-1) ?? link);
    } catch {
      if (mine === asked) say(side.dataset.noAnswer, true);
    }
  }

  document.addEventListener("click", (event) => {
    const target = event.target;
    if (target.closest("#close-side")) return close();
    if (!target.closest("#text") || event.ctrlKey || event.metaKey || event.shiftKey) return;
    const link = target.closest("a[href]") ?? target.closest("[data-line]")?.querySelector(".pilcrow");
    if (!link?.matches(".pilcrow, .quotation")) return;
    event.preventDefault();
    if (event.detail && !getSelection().isCollapsed) return; // the click ends a selection
    if (event.detail && link === opener) close();
    else showAccount(link, true);
  });

  // The arrows go from one paragraph or quotation to the next, and an open panel follows.
  document.addEventListener("keydown", (event) => {
    if (event.key === "Escape" && !side.hidden) return close();
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step || event.shiftKey || event.altKey || event.ctrlKey || event.metaKey) return;
    const stops = [...document.querySelectorAll("#text :is(.pilcrow, .quotation):not([tabindex])")];
    const inPanel = event.target === side && side.scrollHeight <= side.clientHeight;
    const at = stops.findIndex((stop) => stop.href === (inPanel ? opener : event.target)?.href);
    const next = at >= 0 && stops[at + step];
    if (!next) return;
    event.preventDefault();
    next.focus();
    if (!side.hidden) showAccount(next, false);
  });

  document.addEventListener("selectionchange", () => {
    if (!changeSelection) return;
    const selection = getSelection();
    const range = selection.isCollapsed ? null : selection.getRangeAt(0);
    const text = document.getElementById("text");
    const blocks = range ? [...text.querySelectorAll("[data-line]")] : [];
    const block = blocks.find((each) => range.intersectsNode(each));
    const words = block && text.contains(elementOf(range.startContainer)) ? selection.toString().trim() : "";
    if (words) selected = { words, block, at: text.dataset.at };
    // A touch on the button may end the selection before it counts as a click.
    if (words) changeSelection.hidden = false;
    else setTimeout(() => (changeSelection.hidden ||= getSelection().isCollapsed), 300);
  });

  changeSelection?.addEventListener("mousedown", (event) => event.preventDefault());
  changeSelection?.addEventListener("click", () => {
    const order = fromTemplate("selection-order");
    const fields = order.querySelector("form").elements;
    order.querySelector(".selected").textContent = fields.passage.value = selected.words;
    fields.line.value = selected.block.dataset.line;
    fields.at.value = selected.at;
    open(selected.block.querySelector(".pilcrow"), order);
    changeSelection.hidden = true;
    content.querySelector("textarea").focus({ preventScroll: true });
    keepInSight(selected.block);
  });

  function offer(choices) {
    const offered = fromTemplate("conversations");
    for (const [id, description] of choices) {
      const box = Object.assign(document.createElement("input"), { type: "checkbox", name: "match", value: id });
      box.setAttribute("form", "import");
      offered.querySelector("fieldset").appendChild(document.createElement("label")).append(box, description);
    }
    fill(offered);
  }

  function isTooLarge(form, fields) {
    const bytes = fields.getAll("files").reduce((sum, file) => sum + file.size + FORM_OVERHEAD_BYTES, FORM_OVERHEAD_BYTES);
    return bytes > Number(form.dataset.mostBytes ?? Infinity);
  }

  // What comes of these forms can be long, so it stays in the panel until that is closed.
  async function send(form, submitter) {
    const fields = new FormData(form, submitter);
    if (!side.contains(form)) {
      // The fields have been read, so the conversations that were ticked in the panel can go.
      open(side.contains(submitter) ? null : submitter);
      side.focus({ preventScroll: true });
    }
    if (isTooLarge(form, fields)) return say(form.dataset.tooLarge, true);
    say(side.dataset.waiting);
    const body = form.enctype === "multipart/form-data" ? fields : new URLSearchParams(fields);
    const response = await fetch(form.action, { method: "POST", body, headers: { Accept: "application/json" } });
    const isJson = response.headers.get("Content-Type") === "application/json";
    const answer = isJson ? await response.json() : { message: (await parsed(response)).body.textContent.trim() };
    if (answer.choices?.length) offer(answer.choices);
    else if (response.ok) form.reset();
    if (response.ok && side.contains(form)) {
      fill();
      side.focus({ preventScroll: true });
    }
    if (response.ok && form.dataset.renews) {
      const fresh = await parsed(await fetch(location.href));
      document.getElementById(form.dataset.renews).replaceWith(fresh.getElementById(form.dataset.renews));
    }
    side.hidden = false;
    say(answer.message, !response.ok);
  }

  document.addEventListener(
    "submit",
    async (event) => {
      const form = event.target;
      if (!form.matches("[data-reply]")) return;
      event.preventDefault();
      event.stopPropagation();
      if (form.ariaBusy) return;
      form.ariaBusy = "true";
      await send(form, event.submitter).catch(() => say(side.dataset.noAnswer, true));
      form.ariaBusy = null;
    },
    { capture: true },
  );

  const importForm = (event) => event.dataTransfer.types.includes("Files") && document.getElementById("import");
  document.addEventListener("dragover", (event) => {
    if (!importForm(event)) return;
    event.preventDefault();
    document.body.classList.add("dropping");
  });
  document.addEventListener("dragleave", () => document.body.classList.remove("dropping"));
  document.addEventListener("drop", (event) => {
    const form = importForm(event);
    if (!form) return;
    event.preventDefault();
    document.body.classList.remove("dropping");
    open(null); // conversations that were chosen from another export
    form.elements.files.files = event.dataTransfer.files;
    form.requestSubmit();
  });

  new MutationObserver(markChosen).observe(document.getElementById("main"), { subtree: true, attributeFilter: ["data-chosen"] });
})();
