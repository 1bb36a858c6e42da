// Keeps each open form for this tab, so that a link or a reload loses nothing.

const here = new URL(document.body.dataset.address, location.href);

// Without a column, the key holds the column whose form was last open at the node.
function draftKey(address, column = "") {
  return [here.searchParams.get("token"), document.body.dataset.version, address.searchParams.get("node"), column].join();
}

function withDraft(href) {
  const address = new URL(href, location.href);
  const column = address.searchParams.get("column") ?? sessionStorage.getItem(draftKey(address));
  const draft = column === null ? "" : (sessionStorage.getItem(draftKey(address, column)) ?? "");
  for (const [name, value] of new URLSearchParams(draft)) address.searchParams.set(name, value);
  return address;
}

function keepDraft() {
  const column = splitForm.elements.column.value;
  sessionStorage.setItem(draftKey(here), column);
  sessionStorage.setItem(draftKey(here, column), splitFields());
  history.replaceState(null, "", withDraft(here));
}

function dropDraft() {
  sessionStorage.removeItem(draftKey(here, splitForm.elements.column.value));
  sessionStorage.removeItem(draftKey(here));
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a");
  if (link?.id === "cancel") dropDraft();
  else if (link?.pathname === "/") link.href = withDraft(link.href);
});
if (splitForm) {
  splitForm.addEventListener("input", keepDraft);
  keepDraft();
}
