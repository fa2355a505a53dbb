// The policy editor's line numbers, and a guard against losing the draft.
"use strict";

(() => {
  const form = document.querySelector("[data-draft]");
  form.addEventListener("input", () => (form.dataset.draft = "unsaved"));
  // Any form, since the kill switch must never meet a question.
  document.addEventListener("submit", () => (form.dataset.draft = ""));
  addEventListener("beforeunload", (event) => form.dataset.draft && event.preventDefault());

  const text = document.getElementById("policy");
  if (!text) return; // the review has no editor
  const gutter = form.querySelector(".gutter");
  const problems = document.getElementById("problems");
  const backtest = document.getElementById("backtest");

  function numberLines() {
    const lines = text.value.split("\n");
    const rows = [...gutter.children];
    for (const row of rows.slice(lines.length)) row.remove();
    lines.forEach((line, index) => {
      const row = rows[index] ?? gutter.appendChild(document.createElement("div"));
      if (row.textContent !== line) row.textContent = line;
    });
  }

  function markMistakes() {
    for (const number of gutter.querySelectorAll(".wrong")) number.className = "";
    for (const link of problems.querySelectorAll("[data-line]")) {
      gutter.children[link.dataset.line - 1]?.classList.add("wrong");
    }
  }

  function goTo(line) {
    const start = text.value.split("\n", line - 1).reduce((length, one) => length + one.length + 1, 0);
    text.setSelectionRange(start, start);
    text.focus({ preventScroll: true });
    const editor = text.parentElement;
    editor.scrollTop = gutter.children[line - 1]?.offsetTop - editor.clientHeight / 3;
  }

  // A backtest belongs to the text that it ran on, and an edit may come before its answer or after.
  let backtested = null;
  function dropStaleBacktest() {
    if (text.value !== backtested) backtest.replaceChildren();
  }

  text.addEventListener("input", numberLines);
  text.addEventListener("input", dropStaleBacktest);
  backtest.addEventListener("htmx:afterSwap", dropStaleBacktest);
  form.addEventListener("htmx:beforeRequest", (event) => {
    if (event.detail.target === backtest) backtested = text.value;
  });
  problems.addEventListener("htmx:afterSwap", markMistakes);
  problems.addEventListener("click", (event) => {
    if (!event.target.dataset.line) return;
    event.preventDefault();
    goTo(event.target.dataset.line);
  });

  gutter.hidden = false;
  numberLines();
  markMistakes();
  const first = problems.querySelector("[data-line]");
  if (first) goTo(first.dataset.line);
})();
