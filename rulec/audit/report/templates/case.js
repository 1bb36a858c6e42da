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

function isolated(text) {
  return Object.assign(document.createElement("bdi"), { textContent: text });
}

function link(rule) {
  const anchor = Object.assign(document.createElement("a"), { href: `#rule-${rule.number}` });
  anchor.append(isolated(rule.id));
  return anchor;
}

function listed(items) {
  return items.flatMap((parts, at) => (at ? [", ", ...parts] : parts));
}

function score(values) {
  const totals = logic.classes.map(() => 0);
  for (const group of logic.groups) {
    const subtotals = logic.classes.map(() => 0);
    for (const term of group) for (const [index, points] of pointsOf(term, values)) subtotals[index] += points;
    subtotals.forEach((subtotal, index) => { totals[index] += subtotal; });
  }
  const best = logic.precedence.find((index) => totals[index] === Math.max(...totals));
  const scores = logic.classes.map((label, index) => [isolated(label), ` ${Number(totals[index].toPrecision(6))}`]);
  const awards = logic.groups.flat().filter((term) => term.rules).map((term) => [link(deciding(term.rules, values))]);
  const sources = awards.length ? [" The points are those of ", ...listed(awards), "."] : [];
  return [isolated(logic.classes[best]), ", by the totals: ", ...listed(scores), ".", ...sources];
}

function describe(values) {
  if (logic.groups) return score(values);
  const rule = deciding(logic.rules, values);
  return [isolated(rule.outcome), ", by rule ", link(rule), ".", ...(rule.reason ? [" ", isolated(rule.reason)] : [])];
}

function decide() {
  const fields = [...form.querySelectorAll("input, select")];
  const values = fields.map(valueOf);
  const bad = fields[values.findIndex(Number.isNaN)];
  const parts = bad
    ? ["Cannot read ", isolated(bad.name), `. Give ${bad.type === "date" ? "a whole date" : "a number such as 1234.5"}.`]
    : [isolated(logic.target), " = ", ...describe(values)];
  document.getElementById("answer").replaceChildren(...parts);
}

form.addEventListener("input", decide);
form.addEventListener("submit", (event) => event.preventDefault());
decide();
