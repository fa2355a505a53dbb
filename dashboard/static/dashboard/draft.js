// Keeps the policy editor's draft in this browser, so that signing out or leaving the page loses nothing.
// A draft is kept with the version that it was based on, so that restoring it hides no conflict.
"use strict";

(() => {
  const form = document.querySelector("[data-draft]");
  const { policy, based_on: basedOn } = form.elements;
  const key = `draft:${form.dataset.draft}`;
  const notice = document.getElementById("restored");
  const stored = () => JSON.parse(localStorage.getItem(key));
  const store = (more) => localStorage.setItem(key, JSON.stringify({ text: policy.value, basedOn: basedOn.value, ...more }));

  if (!notice) {
    // The review. Once its Save has made a newer version, the draft is done with.
    form.addEventListener("submit", ({ submitter }) => {
      if (submitter?.value === "save" && stored()?.text === policy.value) store({ submitted: true });
    });
    return;
  }

  const draft = stored();
  if (form.dataset.start === "sent") {
    store();
  } else if (draft?.text === policy.value || (draft?.submitted && draft.basedOn !== basedOn.value)) {
    localStorage.removeItem(key);
  } else if (draft && form.dataset.start === "current") {
    policy.value = draft.text;
    basedOn.value = draft.basedOn;
    notice.hidden = false;
    addEventListener("load", () => policy.dispatchEvent(new Event("input")));
  }
  policy.addEventListener("input", () => store());
  notice.querySelector("button").addEventListener("click", () => {
    localStorage.removeItem(key);
    location.assign(form.action);
  });
})();
