const logic = JSON.parse(document.getElementById("logic").textContent);
const form = document.getElementById("case");
const DAY = 86400000;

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

function pointsOf(term, values) {
  if (term.rules) return deciding(term.rules, values).points;
  return (values[term.field] === null ? [] : term.curves).map(([mean, peak, width], index) => {
    const distance = Math.min(Math.abs(values[term.field] - mean), logic.far);
    return [index, distance < 1 / logic.far ? peak : peak - (distance * distance) / width];
  });
}

function score(values) {
  const totals = logic.classes.map(() => 0);
  for (const group of logic.groups) {
    const subtotals = logic.classes.map(() => 0);
    for (const term of group) for (const [index, points] of pointsOf(term, values)) subtotals[index] += points;
    subtotals.forEach((subtotal, index) => { totals[index] += subtotal; });
  }
  const best = logic.precedence.find((index) => totals[index] === Math.max(...totals));
  const listed = logic.classes.map((label, index) => `${label} ${Number(totals[index].toPrecision(6))}`);
  return `${logic.target} = ${logic.classes[best]}, by the totals: ${listed.join(", ")}.`;
}

function describe(values) {
  if (logic.groups) return score(values);
  const rule = deciding(logic.rules, values);
  return `${logic.target} = ${rule.outcome}, by rule ${rule.id}. ${rule.reason ?? ""}`.trim();
}

function decide() {
  const fields = [...form.querySelectorAll("input, select")];
  const values = fields.map(valueOf);
  const bad = fields[values.findIndex(Number.isNaN)];
  document.getElementById("answer").textContent = bad
    ? `Cannot read ${bad.name}. Give ${bad.type === "date" ? "a whole date" : "a number such as 1234.5"}.`
    : describe(values);
}

form.addEventListener("input", decide);
form.addEventListener("submit", (event) => event.preventDefault());
decide();
