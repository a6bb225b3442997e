// Filters and sorts the exported ranking by its rows' data attributes, and keeps the link in step.
const form = document.querySelector("form.controls");
const rows = [...document.querySelectorAll("tr[data-q]")];
// The table of other measures has the same models, in the same order.
const twins = [...document.querySelectorAll("form.controls ~ details tbody tr")];
const twinOf = new Map(rows.map((row, place) => [row, twins[place]]));
const download = document.querySelector("a[data-header]");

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
  for (const row of twins.length ? rows : []) {
    twinOf.get(row).hidden = row.hidden;
    twins[0].parentNode.append(twinOf.get(row));
  }
  const lines = rows.filter((row) => !row.hidden).map((row) => row.dataset.csv);
  document.getElementById("no-match").hidden = lines.length > 0;
  URL.revokeObjectURL(download.href);
  download.href = URL.createObjectURL(new Blob([download.dataset.header, ...lines], { type: "text/csv" }));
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
