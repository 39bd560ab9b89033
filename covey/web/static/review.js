// Comments on passages of proposed work. They are sent with the decision, as one answer.
"use strict";

{
  const LONGEST_QUOTE = 600;
  const remarks = () => [...document.querySelectorAll(".remark")];
  const written = () => remarks().filter((remark) => remark.querySelector("textarea").value.trim());
  let selected = null;

  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

  function count() {
    const counted = document.getElementById("counted");
    const number = written().length;
    if (counted) counted.textContent = number ? `${counted.closest("form").dataset.counted} ${number}` : "";
  }

  function remove(remark) {
    remark.remove();
    count();
  }

  function begin(passage) {
    const texts = document.getElementById("verdict").dataset;
    const words = selected?.passage === passage ? selected.text : passage.dataset.quote;
    const quote = (words ?? passage.querySelector(".words").textContent).slice(0, LONGEST_QUOTE).toWellFormed();
    const remark = make("div", { className: "remark" });
    const field = make("textarea", { rows: 1, placeholder: texts.comment, ariaLabel: texts.comment });
    const button = make("button", { type: "button", className: "quiet", textContent: "×", ariaLabel: texts.remove });
    field.setAttribute("form", "verdict");
    field.addEventListener("input", count);
    // Ctrl-Enter would send the work back, and the author may have more to say.
    field.addEventListener("keydown", (event) => event.key === "Enter" && event.stopPropagation());
    button.addEventListener("click", () => {
      remove(remark);
      passage.querySelector(".comment").focus();
    });
    remark.append(make("q", { textContent: quote }), field, button);
    passage.append(remark);
    selected = null;
    field.focus();
  }

  // A touch on the button can clear the selection before the click arrives, so it is noted first.
  function noteSelection() {
    const selection = getSelection();
    const text = selection.toString().trim();
    const passage = text && selection.getRangeAt(0).startContainer.parentElement.closest(".passage");
    selected = passage ? { passage, text } : null;
  }

  document.addEventListener("pointerdown", noteSelection);
  document.addEventListener("keydown", noteSelection);
  document.addEventListener("click", (event) => event.target.matches(".comment") && begin(event.target.parentNode));
  document.addEventListener("formdata", (event) => {
    if (!event.target.matches("#verdict")) return;
    const passages = written().map((remark) => ({
      path: remark.closest("[data-path]").dataset.path,
      line: Number(remark.parentNode.dataset.line),
      quote: remark.querySelector("q").textContent,
      text: remark.querySelector("textarea").value,
    }));
    event.formData.set("passages", JSON.stringify(passages));
  });
  document.addEventListener("reset", (event) => event.target.matches("#verdict") && remarks().forEach(remove));
  addEventListener("beforeunload", (event) => written().length && event.preventDefault());
}
