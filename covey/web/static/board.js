// Dragging a card to another column, or to another place among the open tasks of its own. It builds on page.js.
"use strict";

const MOST_KEPT = 10;
const MARKS = ["drop-here", "drop-before", "drop-behind"];
const elementOf = (event) => (event.target instanceof Element ? event.target : event.target.parentElement);

// What a drop at the pointer would do: the element to mark, and the form to send.
function dropAt(event) {
  const column = dragged && elementOf(event)?.closest("[data-column]");
  if (!column) return null;
  if (!column.contains(dragged)) {
    return { element: column, mark: "drop-here", verb: "move", fields: { column: column.dataset.column } };
  }
  const cards = [...column.querySelectorAll("[data-open]")];
  // Beside or between the cards, the nearest one counts.
  const distance = (card) => {
    const box = card.getBoundingClientRect();
    const across = Math.max(box.left - event.clientX, event.clientX - box.right, 0);
    return across + Math.max(box.top - event.clientY, event.clientY - box.bottom, 0);
  };
  const [other] = cards.toSorted((one, two) => distance(one) - distance(two));
  if (!cards.includes(dragged) || other === dragged) return null;
  const side = cards.indexOf(other) < cards.indexOf(dragged) ? "before" : "behind";
  return { element: other, mark: `drop-${side}`, verb: "reorder", fields: { [side]: other.dataset.task } };
}

function showDrop(drop) {
  for (const mark of MARKS) document.querySelector(`.${mark}`)?.classList.remove(mark);
  drop?.element.classList.add(drop.mark);
}

// The card is named in the address, so that it stays in view at the end of a long column.
function keepInView(task) {
  const address = new URL(location.href);
  const kept = [...address.searchParams.getAll("keep"), task].slice(-MOST_KEPT);
  address.searchParams.delete("keep");
  for (const id of new Set(kept)) address.searchParams.append("keep", id);
  history.replaceState(null, "", address);
}

document.addEventListener("dragstart", (event) => (dragged = elementOf(event)?.closest("[data-task]")));
document.addEventListener("dragend", () => {
  dragged = null;
  showDrop(null);
});
for (const type of ["dragenter", "dragover"]) {
  document.addEventListener(type, (event) => {
    const drop = dropAt(event);
    showDrop(drop);
    if (drop) event.preventDefault();
  });
}
document.addEventListener("drop", async (event) => {
  const drop = dropAt(event);
  if (!drop) return;
  event.preventDefault();
  const task = dragged.dataset.task;
  dragged = null;
  if (await send(`/tasks/${task}/${drop.verb}`, new URLSearchParams(drop.fields))) keepInView(task);
  await showResult();
});
