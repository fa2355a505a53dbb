// Shows only those inputs of the rule form that go with what is chosen. The server ignores the others.
"use strict";

(() => {
  const form = document.getElementById("rule");

  function showWhatApplies() {
    for (const row of form.querySelectorAll("[data-depends-on]")) {
      row.hidden = !row.dataset.values.split(" ").includes(form.elements[row.dataset.dependsOn].value);
    }
  }

  form.addEventListener("change", showWhatApplies);
  showWhatApplies();
})();
