// The policy editor's line numbers, mistakes and pasting.
"use strict";

(() => {
  const form = document.querySelector("[data-draft]");
  const text = document.getElementById("policy");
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

  // A recipe may come with its own "rules:" line and indentation. It joins the list that is there.
  function pasteRules(event) {
    const pasted = event.clipboardData.getData("text").replace(/\r\n/g, "\n").replace(/^\s*rules:.*\n/, "");
    const theirs = pasted.match(/^(?:\s*#.*\n)*\n*( *)- .*\b(?:name|signal):/)?.[1];
    const before = text.value.slice(0, text.selectionStart);
    const ours = text.value.match(/^rules:.*\n(?:\s*#.*\n|\s*\n)*( *)- /m)?.[1];
    if (theirs === undefined || ours === undefined || !/^rules:/m.test(before)) return;
    event.preventDefault();
    const line = before.slice(before.lastIndexOf("\n") + 1);
    const startsLine = /^ *(- *)?$/.test(line);
    if (startsLine) text.selectionStart -= line.length;
    const moved = pasted.trimEnd().replace(new RegExp(`^ {0,${theirs.length}}(?=.)`, "gm"), ours);
    const isFollowed = /^ *[^ \n]/.test(text.value.slice(text.selectionEnd));
    // Unlike setRangeText, this can be undone.
    document.execCommand("insertText", false, `${startsLine ? "" : "\n"}${moved}${isFollowed ? "\n" : ""}`);
  }

  // A backtest belongs to the text that it ran on, and an edit may come before its answer or after.
  let backtested = null;
  function dropStaleBacktest() {
    if (text.value !== backtested) backtest.replaceChildren();
  }

  text.addEventListener("paste", pasteRules);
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
