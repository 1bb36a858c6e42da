"use strict";
const split = document.getElementById("split");

// Only the latest answer for a pane is shown. The server has escaped all that comes from the data.
async function load(pane, query = "") {
  const asked = (pane.asked = (pane.asked ?? 0) + 1);
  const answer = await fetch(pane.dataset.source + query).catch(() => null);
  const html = answer?.ok ? await answer.text().catch(() => null) : null;
  if (asked !== pane.asked) return;
  const focused = pane.contains(document.activeElement) ? document.activeElement.id : "";
  pane.innerHTML = html ?? '<p class="notice">The workbench does not answer. Start it again, and open its new address.</p>';
  document.getElementById(focused)?.focus();
}

function markCuts() {
  const bar = document.querySelector(".open .bar");
  if (!bar || !split.elements.cuts) return;
  const position = (text) => (/^\d{4}-\d\d-\d\d$/.test(text) ? Date.parse(text) : parseFloat(text));
  const known = JSON.parse(bar.dataset.cuts);
  for (const mark of bar.querySelectorAll(".cut")) mark.remove();
  for (const cut of split.elements.cuts.value.split(/[\s;]+/).map(position).filter(Number.isFinite)) {
    const near = nearest(known, ([, text]) => position(text) - cut);
    if (near) bar.insertAdjacentHTML("beforeend", `<path class="cut" d="M${near[0]} 0V100"/>`);
  }
}

function nearest(items, distance) {
  return [...items].sort((one, other) => Math.abs(distance(one)) - Math.abs(distance(other)))[0];
}

// A route that the person has not chosen follows the split as it changes.
const chosen = new Set();

function preview(event) {
  const fields = new URLSearchParams(new FormData(split));
  chosen.add(event?.target.name);
  for (const route of ["missing", "unseen"]) if (!chosen.has(route)) fields.delete(route);
  markCuts();
  load(document.getElementById("preview"), `&${fields}`);
}

for (const bar of document.querySelectorAll(".bar")) {
  bar.addEventListener("click", (event) => {
    const box = bar.getBoundingClientRect();
    const x = ((event.clientX - box.left) / box.width) * bar.viewBox.baseVal.width;
    const cut = nearest(JSON.parse(bar.dataset.cuts), ([left]) => left - x)?.[1];
    if (cut && bar.closest(".open")) {
      const cuts = split.elements.cuts.value.split(/[\s;]+/).filter(Boolean);
      split.elements.cuts.value = (cuts.includes(cut) ? cuts.filter((each) => each !== cut) : [...cuts, cut]).join(" ");
      preview();
    } else if (!bar.closest(".open")) {
      location.href = bar.dataset.address + (cut ? `&cuts=${encodeURIComponent(cut)}` : "");
    }
  });
}
if (split) {
  split.addEventListener("input", preview);
  markCuts();
}
load(document.getElementById("rules"));
