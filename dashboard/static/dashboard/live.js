// Keeps the page current, and says so when it cannot.
"use strict";

(() => {
  const VISIBLE_MS = 1000;
  const HIDDEN_MS = 10000;
  const AIM_MS = 600;
  const byId = (id) => document.getElementById(id);
  const poll = byId("poll");
  const title = document.title.slice(byId("waiting").dataset.titlePrefix.trimEnd().length).trim();
  const served = new Map([...document.querySelectorAll("[hx-swap-oob]")].map((one) => [one.id, markup(one)]));
  let heardAt = new Date();
  let timer;
  let refocus;
  let aim = { at: null };

  function markup(element) {
    return element.innerHTML + JSON.stringify(element.dataset);
  }

  function schedule(delay) {
    clearTimeout(timer);
    timer = setTimeout(() => htmx.trigger(poll, "poll"), delay);
  }

  function show(status) {
    const live = status === 200;
    if (live) heardAt = new Date();
    byId("lost-since").textContent = heardAt.toLocaleTimeString();
    byId("lost").hidden = live || status === 401;
    byId("signed-out").hidden = status !== 401;
    byId("connection").hidden = !live;
    document.body.classList.toggle("stale", !live);
    document.title = (live ? byId("waiting").dataset.titlePrefix : "Offline · ") + title;
  }

  // Replacing a control in the middle of a tap would lose the tap, or give it to another.
  for (const type of ["pointermove", "pointerdown"]) {
    document.addEventListener(type, ({ target }) => {
      aim = { at: target.closest("a, button"), since: performance.now() };
    });
  }

  // A part that has not changed is left alone, and so keeps its selection and its focus.
  document.addEventListener("htmx:oobBeforeSwap", ({ detail }) => {
    const fresh = detail.fragment.firstElementChild;
    const aimedAt = detail.target.contains(aim.at) && performance.now() - aim.since < AIM_MS;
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

  poll.addEventListener("htmx:afterRequest", ({ detail }) => {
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
