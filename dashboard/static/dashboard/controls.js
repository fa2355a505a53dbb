// Conveniences. Every control works without them.
"use strict";

function closeMenus(except) {
  for (const menu of document.querySelectorAll("details.menu[open]")) {
    if (menu === except) continue;
    if (menu.contains(document.activeElement)) menu.querySelector("summary").focus();
    menu.open = false;
  }
}

async function copy(button) {
  const code = button.parentElement.querySelector("code");
  getSelection().selectAllChildren(code);
  try {
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
  } catch {
    button.textContent = "Selected"; // browsers keep the clipboard from pages served without TLS
  }
  setTimeout(() => (button.textContent = "Copy"), 2000);
}

function offerCopying() {
  for (const button of document.querySelectorAll("[data-copy]")) button.hidden = false;
}

document.addEventListener("click", ({ target }) => {
  closeMenus(target.closest("details.menu"));
  if (target.matches("[data-copy]")) copy(target);
});
document.addEventListener("keydown", ({ key }) => key === "Escape" && closeMenus());
document.addEventListener("htmx:afterRequest", offerCopying);
offerCopying();

// Reloading a page that shows a new secret must not make another.
const once = document.querySelector("[data-shown-once]");
if (once) history.replaceState(null, "", once.dataset.shownOnce || location.href);

// The server acts once anyway. This keeps a second tap from cutting short the page that the first is loading.
const DOUBLE_TAP_MS = 1500;
let sent = {};
document.addEventListener("submit", (event) => {
  const { submitter, timeStamp } = event;
  if (submitter === sent.submitter && timeStamp - sent.timeStamp < DOUBLE_TAP_MS) event.preventDefault();
  else sent = { submitter, timeStamp };
});
