// Finds categories in a long list, and moves those that are shown to one group.

const finder = document.getElementById("finder");

function showMatching() {
  const wanted = document.getElementById("find").value.toLowerCase();
  for (const group of document.querySelectorAll(".group")) {
    group.hidden = !group.querySelector("span").textContent.toLowerCase().includes(wanted);
  }
}

function regroupShown() {
  const number = document.getElementById("target-group").value;
  for (const field of document.querySelectorAll(".group:not([hidden]) input")) field.value = number;
  announceEdit();
}

if (finder) {
  finder.addEventListener("input", (event) => {
    event.stopPropagation();
    showMatching();
  });
  // Enter would otherwise make the split.
  finder.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && event.target.matches("input")) event.preventDefault();
  });
  document.getElementById("regroup").addEventListener("click", regroupShown);
}
