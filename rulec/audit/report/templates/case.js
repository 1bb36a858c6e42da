// This follows the emitted module, whose `decide`, `inputOf` and `CLASSES` it uses.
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

function element(tag, parts, properties = {}) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...parts);
  return made;
}

function isolated(text) {
  return element("bdi", [text]);
}

const anchors = new Map(wording.anchors);

function link(rule) {
  return element("a", [isolated(rule)], { href: `#${anchors.get(rule)}` });
}

function listed(items) {
  return items.flatMap((parts, at) => (at ? [", ", ...parts] : parts));
}

function grounds({ rule, reason, reasons = [], score, total, totals, rules }) {
  if (score !== undefined) {
    const counts = wording.knockOuts.includes(rule) ? ", but a knock-out decides" : "";
    const points = total === undefined ? "" : ` The points add up to ${total}${counts}.`;
    const coded = reasons.map(({ code, text }) => [isolated(text), ...(code === text ? [] : [" (", isolated(code), ")"])]);
    const own = reason && reason !== reasons.map((each) => each.text).join(", ") ? [[isolated(reason)]] : [];
    const because = own.length || coded.length ? [" Reason: ", ...listed([...own, ...coded])] : [];
    const scored = `, with a score of ${Number((100 * score).toPrecision(6))}%, by rule `;
    return [scored, link(rule), ".", points, ...because];
  }
  if (rule !== undefined) return [", by rule ", link(rule), ".", ...(reason ? [" ", isolated(reason)] : [])];
  const links = listed(rules.map((each) => [link(each)]));
  if (!totals) return rules.length ? [", by the lines ", ...links, "."] : ["."];
  const scores = wording.classes.map((label, at) => [isolated(label), ` ${Number(totals[at].toPrecision(6))}`]);
  const sources = rules.length ? [" The points are those of ", ...links, "."] : [];
  return [", by the totals: ", ...listed(scores), ".", ...sources];
}

// The line of the card that gave the points has their band and their amount.
function award(rule, [list, inputs], shown) {
  const cells = [...document.getElementById(anchors.get(rule)).querySelectorAll("td")].map((each) => each.cloneNode(true));
  const values = inputs.map(([name, called]) => [...(called === list ? [] : [isolated(called), " = "]), isolated(shown.get(name))]);
  const heading = element("th", [isolated(list)], { scope: "row" });
  return element("tr", [heading, element("td", listed(values), { className: "words" }), ...cells]);
}

function showWorkings(row, controls, decided) {
  const input = inputOf(row);
  const typed = controls.map((each) => (each.value.trim() ? (each.selectedOptions?.[0].text ?? each.value) : "missing"));
  const shown = new Map([
    ...wording.fields.map((field, at) => [field.name, typed[at]]),
    ...wording.derived.map(([name]) => [name, Number.isNaN(input[name]) ? "missing" : String(input[name])]),
  ]);
  const lines = wording.derived.map(([name, formula]) => element("p", [isolated(formula), ` = ${shown.get(name)}`]));
  document.getElementById("worked-out").replaceChildren(...lines);
  const awards = wording.lists.map((list, at) => award(decided.rules[at], list, shown));
  document.getElementById("awards")?.replaceChildren(...awards);
}

function outcomeText({ value, label }) {
  if ((value ?? label ?? null) === null) return "MISSING";
  if (value !== undefined) return String(Number(value.toPrecision(12)));
  return wording.classes[CLASSES.indexOf(label)] ?? String(label);
}

function answer() {
  const output = document.getElementById("answer");
  const controls = [...form.querySelectorAll("input, select")];
  const values = controls.map((control, at) => valueOf(control, wording.fields[at]));
  const bad = controls[values.findIndex(Number.isNaN)];
  document.getElementById("workings").hidden = Boolean(bad);
  if (bad) {
    const wanted = bad.type === "date" ? "a whole date" : "a number such as 1234.5";
    output.replaceChildren("Cannot read ", isolated(wording.fields[controls.indexOf(bad)].called), `. Give ${wanted}.`);
    return;
  }
  const row = Object.fromEntries(wording.fields.map((field, at) => [field.name, values[at]]));
  const decided = decide(row);
  output.replaceChildren(isolated(wording.target), " = ", isolated(outcomeText(decided)), ...grounds(decided));
  showWorkings(row, controls, decided);
}

form.addEventListener("input", answer);
form.addEventListener("submit", (event) => event.preventDefault());
answer();
