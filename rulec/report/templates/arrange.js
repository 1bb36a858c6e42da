const list = document.getElementById("rules");
const items = [...list.children];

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

document.getElementById("arrange").addEventListener("input", arrange);
// What is signed has every rule, in the order that decides.
addEventListener("beforeprint", () => list.append(...items));
addEventListener("afterprint", arrange);
