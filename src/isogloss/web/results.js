// The results so far: their table, their map, their files, and the one in view.
const element = (id) => document.getElementById(id);
const make = (tag, properties, ...children) => {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
};
const COLOURS = {{ colours | tojson }}, SYMBOLS = {{ symbols | tojson }};
let results = [], shown, storageKey, hasUnsaved = false;

// The tab's own storage outlasts a reload. It gets no audio, and less detail when it is full.
function store() {
  const brief = '<p class="verdict">Only the row of this result was kept.</p><p>Ask again to see the rest.</p>';
  for (const detailed of [results.length, 5, 0]) {
    const kept = results.map(({ name, row, features, html }, at) => ({
      name, row, features, html: at < results.length - detailed ? brief : html.replace(/ data-audio="[^"]*"/g, ""),
    }));
    try {
      return sessionStorage.setItem(storageKey, JSON.stringify(kept));
    } catch {
      continue;
    }
  }
}

function restore(model) {
  storageKey = `isogloss ${model}`;
  results = [...JSON.parse(sessionStorage.getItem(storageKey) ?? "[]"), ...results];
  hasUnsaved = results.length > 0;
  list();
  show(results.at(-1));
}

function keep(result) {
  if (!results.includes(result)) results.push(result);
  hasUnsaved = true;
  list();
  show(result);
  store();
}

function show(result) {
  const card = element("answer");
  card.hidden = !(shown = result);
  if (!result) return;
  card.innerHTML = result.html;
  card.prepend(make("h2", { textContent: result.name }));
  card.classList.toggle("silent", !result.given);
  for (const button of card.querySelectorAll("button[data-play]")) button.disabled = !result.given;
  drawMaps(card);
  card.dispatchEvent(new Event("shown"));
}

const columns = () => [...new Set(results.flatMap(({ row }) => Object.keys(row)))];

function list() {
  const all = columns(), table = element("all").querySelector("table"), figure = element("all").querySelector("figure");
  const labels = all.filter((name) => all.includes(`${name}_confidence`));
  const percent = (share) => (share > 0.99 ? ">99%" : `${Math.round(100 * share)}%`);
  const cells = [
    ...labels.flatMap((name) => [[name, name, String], [`${name}_confidence`, "probability", percent]]),
    ["place", "place", String],
    ["familiarity", "familiarity", (degree) => degree.toFixed(2)],
    ["status", "status", String],
  ].filter(([key]) => all.includes(key));
  const headings = ["name", ...cells.map(([, heading]) => heading)];
  table.tHead.rows[0].replaceChildren(...headings.map((textContent) => make("th", { scope: "col" }, make("button", { type: "button", className: "sort", textContent }))));
  table.tBodies[0].replaceChildren(...results.map((result) => {
    const open = () => (show(result), element("answer").focus());
    const values = cells.map(([key, , form]) => {
      const value = result.row[key], cell = make("td", { textContent: value == null ? "" : form(value) });
      cell.dataset.value = value ?? "";
      return cell;
    });
    return make("tr", {}, make("td", {}, make("button", { type: "button", textContent: result.name, onclick: open })), ...values);
  }));
  element("results").hidden = !results.length;
  element("all").hidden = results.length < 2;
  element("geojson").hidden = !all.includes("latitude");

  const placed = results.filter(({ row }) => row.latitude != null);
  if ((figure.hidden = placed.length < 2)) return;
  const layers = [...Map.groupBy(placed, ({ row }) => row[labels[0]] ?? "Best guess")].map(([name, own], at) => ({
    name,
    symbol: SYMBOLS[at % 4],
    style: { r: 5.5, fill: COLOURS[at % 7], stroke: "#ffffff" },
    labels: "plain",
    features: own.map((result) => ({
      type: "Feature",
      geometry: { type: "Point", coordinates: [result.row.longitude, result.row.latitude] },
      properties: { name: result.name, details: result.row.place, result: results.indexOf(result) },
    })),
  }));
  drawMaps(figure.firstChild, { title: "All the best guesses", layers, view: placed.map(({ row }) => [row.longitude, row.latitude]) });
}

element("all").addEventListener("choose", ({ detail }) => show(results[detail.feature.properties.result]));
element("csv").onclick = () => {
  // A spreadsheet would run a cell that starts like a formula.
  const cell = (value) => (typeof value === "number" ? value : `"${(value ?? "").replace(/^[=+\-@\t\r]/, "'$&").replaceAll('"', '""')}"`);
  const rows = [["name", ...columns()], ...results.map(({ name, row }) => [name, ...columns().map((key) => row[key])])];
  save("results.csv", "text/csv", `\ufeff${rows.map((row) => row.map(cell).join()).join("\r\n")}\r\n`);
  hasUnsaved = false;
};
element("geojson").onclick = () => {
  const features = results.flatMap(({ name, row, features }) =>
    (features.length ? features : [{ type: "Feature", geometry: null, properties: { kind: "place", status: row.status } }])
      .map((one) => ({ ...one, properties: { ...one.properties, path: name } })));
  save("results.geojson", "application/geo+json", JSON.stringify({ type: "FeatureCollection", features }));
  hasUnsaved = false;
};
element("clear").onclick = () => {
  if (!confirm("Remove all the results from this page?")) return;
  [results, hasUnsaved] = [[], false];
  list();
  show();
  store();
};
