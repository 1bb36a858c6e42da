"use strict";
const logic = JSON.parse(document.getElementById("logic").textContent);
const list = document.getElementById("rules");
const items = [...list.children];
const form = document.getElementById("case");
const DAY = 86400000;

function arrange() {
  const words = document.getElementById("filter").value.toLowerCase();
  const key = document.getElementById("sort").value;
  for (const item of [...items].sort((one, other) => one.dataset[key] - other.dataset[key])) {
    item.hidden = !item.textContent.toLowerCase().includes(words);
    list.append(item);
  }
  const shown = items.filter((item) => !item.hidden).length;
  document.getElementById("shown").textContent = words ? `${shown} of ${items.length} shown` : "";
}

// Null for missing, and NaN for what cannot be read.
function valueOf(field) {
  if (field.validity.badInput) return NaN;
  const text = field.value.trim();
  if (text === "") return null;
  if (field.type === "date") return field.valueAsNumber / DAY;
  return /^[+-]?(Infinity|(\d+\.?\d*|\.\d+)(e[+-]?\d+)?)$/i.test(text) ? Number(text) : NaN;
}

function passes(test, value) {
  if (value === null) return test.missing;
  if (!test.ranges) return test.listed.includes(value) !== test.negated;
  return test.ranges.some(([first, last]) => value >= (first ?? -Infinity) && value <= (last ?? Infinity));
}

function deciding(rules, values) {
  return rules.find((rule) => rule.tests.every((test) => passes(test, values[test.field])));
}

function describe(values) {
  const rule = deciding(logic.rules, values);
  items[logic.rules.indexOf(rule)].classList.add("deciding");
  return `${logic.target} = ${rule.outcome}, by rule ${rule.id}. ${rule.reason ?? ""}`.trim();
}

function decide() {
  const fields = [...form.querySelectorAll("input, select")];
  const values = fields.map(valueOf);
  const bad = fields[values.findIndex(Number.isNaN)];
  for (const item of items) item.classList.remove("deciding");
  document.getElementById("answer").textContent = bad
    ? `Cannot read ${bad.name}. Give ${bad.type === "date" ? "a whole date" : "a number such as 1234.5"}.`
    : describe(values);
}

document.getElementById("arrange").addEventListener("input", arrange);
form.addEventListener("input", decide);
form.addEventListener("submit", (event) => event.preventDefault());
// What is signed has every rule, in the order that decides.
addEventListener("beforeprint", () => list.append(...items));
addEventListener("afterprint", arrange);
decide();
