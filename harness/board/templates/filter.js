// Filters and sorts the exported ranking by its rows' data attributes, and keeps the link in step.
const form = document.querySelector("form.controls");
const rows = [...document.querySelectorAll("tr[data-q]")];

function passes(row, field) {
  const held = row.getAttribute(`data-${field.name}`);
  if (field.type === "search") {
    return field.value.toLowerCase().split(/\s+/).every((word) => held.includes(word));
  }
  return held === null || field.value === "" || field.value === held;
}

function apply() {
  const fields = [...form.elements];
  const place = (row) => row.getAttribute(`data-sort-${form.elements.sort.value}`);
  for (const row of rows) row.hidden = !fields.every((field) => passes(row, field));
  rows[0].parentNode.append(...rows.sort((a, b) => place(a) - place(b)));
  document.getElementById("no-match").hidden = rows.some((row) => !row.hidden);
  const set = fields.filter((field) => field.value && field.selectedIndex !== 0);
  const query = new URLSearchParams(set.map((field) => [field.name, field.value]));
  history.replaceState(null, "", set.length ? `?${query}` : location.pathname);
}

const asked = new URLSearchParams(location.search);
for (const field of form.elements) {
  field.value = asked.get(field.name) ?? field.value;
  if (field.selectedIndex === -1) field.selectedIndex = 0;
}
form.addEventListener("input", apply);
form.addEventListener("submit", (event) => event.preventDefault());
form.hidden = false;
apply();
