// This follows the emitted module, whose `decide` and `CLASSES` it uses.
const wording = JSON.parse(document.getElementById("wording").textContent);
const form = document.getElementById("case");

// Null for missing, and NaN for what cannot be read.
function valueOf(control, field) {
  if (!control.validity.valid) return NaN;
  const text = control.value.trim();
  if (text === "") return null;
  if (field.kind === "date") return text;
  if (field.kind !== "number") return field.levels[Number(text)] ?? field.unseen;
  return /^[+-]?(Infinity|(\d+\.?\d*|\.\d+)(e[+-]?\d+)?)$/i.test(text) ? Number(text) : NaN;
}

function isolated(text) {
  return Object.assign(document.createElement("bdi"), { textContent: text });
}

const anchors = new Map(wording.anchors);

function link(rule) {
  const anchor = Object.assign(document.createElement("a"), { href: `#${anchors.get(rule)}` });
  anchor.append(isolated(rule));
  return anchor;
}

function listed(items) {
  return items.flatMap((parts, at) => (at ? [", ", ...parts] : parts));
}

function grounds({ rule, reason, score, total, totals, rules }) {
  if (score !== undefined) {
    const points = total === undefined ? "" : ` The points add up to ${total}.`;
    const because = reason ? [" Reason: ", isolated(reason)] : [];
    const scored = `, with a score of ${Number((100 * score).toPrecision(6))}%, by rule `;
    return [scored, link(rule), ".", points, ...because];
  }
  if (!totals) return [", by rule ", link(rule), ".", ...(reason ? [" ", isolated(reason)] : [])];
  const scores = wording.classes.map((label, at) => [isolated(label), ` ${Number(totals[at].toPrecision(6))}`]);
  const sources = rules.length ? [" The points are those of ", ...listed(rules.map((each) => [link(each)])), "."] : [];
  return [", by the totals: ", ...listed(scores), ".", ...sources];
}

function describe(values) {
  const decided = decide(Object.fromEntries(wording.fields.map((field, at) => [field.name, values[at]])));
  const label = wording.classes[CLASSES.indexOf(decided.label)];
  return [isolated(wording.target), " = ", isolated(label), ...grounds(decided)];
}

function answer() {
  const controls = [...form.querySelectorAll("input, select")];
  const values = controls.map((control, at) => valueOf(control, wording.fields[at]));
  const bad = controls[values.findIndex(Number.isNaN)];
  const parts = bad
    ? ["Cannot read ", isolated(bad.name), `. Give ${bad.type === "date" ? "a whole date" : "a number such as 1234.5"}.`]
    : describe(values);
  document.getElementById("answer").replaceChildren(...parts);
}

form.addEventListener("input", answer);
form.addEventListener("submit", (event) => event.preventDefault());
answer();
