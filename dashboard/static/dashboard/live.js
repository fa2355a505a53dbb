// Keeps the page current, and says so when it cannot.
"use strict";

(() => {
  const VISIBLE_MS = 1000;
  const HIDDEN_MS = 10000;
  const SLOW_MS = 5000;
  const AIM_MS = 600;
  const PRESS_MS = 5000;
  const byId = (id) => document.getElementById(id);
  const poll = byId("poll");
  const title = document.title.slice(byId("waiting").dataset.titlePrefix.trimEnd().length).trim();
  const served = new Map([...document.querySelectorAll("[hx-swap-oob]")].map((one) => [one.id, markup(one)]));
  let heardAt = new Date();
  let timer;
  let overdue;
  let refocus;
  let aim = { at: null };

  function markup(element) {
    return element.innerHTML + JSON.stringify(element.dataset);
  }

  function schedule(delay) {
    clearTimeout(timer);
    timer = setTimeout(() => htmx.trigger(poll, "poll"), delay);
  }

  function markStale(stale) {
    byId("connection").hidden = stale;
    document.body.classList.toggle("stale", stale);
  }

  function show(status) {
    const live = status === 200;
    if (live) heardAt = new Date();
    byId("lost-since").textContent = `${heardAt.toISOString().slice(11, 19)} UTC`;
    byId("lost").hidden = live || status === 401;
    byId("signed-out").hidden = status !== 401;
    markStale(!live);
    document.title = (live ? byId("waiting").dataset.titlePrefix : "Offline · ") + title;
  }

  // Replacing a control in the middle of a tap would lose the tap, or give it to another.
  for (const type of ["pointermove", "pointerdown", "pointerup", "pointercancel"]) {
    document.addEventListener(type, ({ target, buttons }) => {
      aim = { at: target.closest("a, button"), until: performance.now() + (buttons ? PRESS_MS : AIM_MS) };
    });
  }

  // A part that has not changed is left alone, and so keeps its selection and its focus.
  document.addEventListener("htmx:oobBeforeSwap", ({ detail }) => {
    const fresh = detail.fragment.firstElementChild;
    const aimedAt = detail.target.contains(aim.at) && performance.now() < aim.until;
    detail.shouldSwap = !aimedAt && served.get(fresh.id) !== markup(fresh);
    if (!detail.shouldSwap) return;
    served.set(fresh.id, markup(fresh));
    if (detail.target.contains(document.activeElement)) {
      refocus = { part: fresh.id, was: document.activeElement };
    }
  });

  function restoreFocus({ part, was }) {
    const same = (one) => ["href", "formAction", "value"].every((key) => one[key] === was[key]);
    [...byId(part).querySelectorAll(was.tagName)].find(same)?.focus({ preventScroll: true });
  }

  // A slow answer is still awaited: asking again would add to the server's load, and never get through.
  poll.addEventListener("htmx:beforeRequest", () => {
    if (Date.now() - heardAt > HIDDEN_MS + SLOW_MS) markStale(true); // the device has been asleep
    overdue = setTimeout(() => show(0), SLOW_MS);
  });

  poll.addEventListener("htmx:afterRequest", ({ detail }) => {
    clearTimeout(overdue);
    if (refocus) restoreFocus(refocus);
    refocus = undefined;
    // A proxy's own sign-in page is a 200 too, and must not pass for news.
    const ours = detail.xhr.responseText.includes('id="kill-banner"');
    show(detail.xhr.status === 200 && !ours ? 0 : detail.xhr.status);
    schedule(document.hidden ? HIDDEN_MS : VISIBLE_MS);
  });

  document.addEventListener("visibilitychange", () => document.hidden || schedule(0));
  document.addEventListener("DOMContentLoaded", () => schedule(VISIBLE_MS));
  show(200);
})();
