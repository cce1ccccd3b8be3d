// Draws an atlas's maps, which all share its sites, their cells and the borders between those.
{
  const atlas = JSON.parse(document.getElementById("atlas").textContent), { sites = [], borders = [] } = atlas;
  const INK = "#1d2630", SHADES = ["#08458c", "#3d86c0", "#85bcdc", "#c6dbef", "#f3f7fb"];
  const bytes = Uint8Array.from(atob(atlas.distances ?? ""), (letter) => letter.charCodeAt(0)), steps = new DataView(bytes.buffer);
  const distance = (a, b) => (a === b ? 0 : a > b ? distance(b, a) : atlas.step * steps.getUint16(2 * (a * sites.length - (a * (a + 1)) / 2 + b - a - 1), true));
  const feature = (geometry, properties) => ({ type: "Feature", geometry, properties });
  const radius = Math.min(Math.max(9 / sites.length ** 0.25, 1.6), 4);

  const points = (name, symbol, fill, chosen, more = () => ({})) => ({
    name, symbol, style: { r: radius, fill, stroke: INK, "stroke-width": 0.5 }, labels: "plain",
    features: chosen.map((site) => feature({ type: "Point", coordinates: site.at }, { name: site.name, details: `area ${site.area}`, ...more(site) })),
  });
  const cells = (name, fill, chosen, opacity, style = () => ({})) => ({
    name, symbol: "area", style: { fill, stroke: fill, "stroke-width": 0.6, opacity },
    features: chosen.map((site) => feature(site.cell, { site: site.name, style: style(site) })),
  });
  const lines = (name, width, stroke, chosen, geometry = (border) => border.geometry) => ({
    name, symbol: "line", style: { stroke, "stroke-width": width, fill: "none", "stroke-linecap": "round" },
    features: chosen.map((one) => feature(geometry(one), { between: one.sites.map((at) => sites[at].name).join(" and "), distance: distance(...one.sites), stability: one.stability })),
  });
  const dots = (more) => points("", "circle", INK, sites, more);
  sites.forEach((site, at) => (site.number = at));

  // Colour and symbol both tell the classes apart.
  function classes(names, classOf, border, more) {
    const own = names.map((_, at) => sites.filter((site) => classOf(site) === at));
    const parted = borders.filter(({ sites: pair }) => pair.every((at) => classOf(sites[at]) >= 0) && classOf(sites[pair[0]]) !== classOf(sites[pair[1]]));
    return [
      ...own.map((chosen, at) => cells("", atlas.colours[at % 7], chosen, 0.45)),
      lines(border, 1.6, INK, parted),
      ...own.map((chosen, at) => points(names[at], atlas.symbols[at % 4], atlas.colours[at % 7], chosen, more)),
    ];
  }

  // Splits things at these shares of their values' order, and names each band by its range.
  function bands(things, value, shares) {
    const sorted = things.toSorted((a, b) => value(a) - value(b)), edges = shares.map((share) => Math.round(share * sorted.length));
    return edges.slice(1).map((end, at) => sorted.slice(edges[at], end)).map((own) => [own.length ? `${value(own[0]).toFixed(3)} to ${value(own.at(-1)).toFixed(3)}` : "", own]);
  }

  function from(chosen) {
    const away = (site) => distance(chosen.number, site.number);
    const shaded = bands(sites.filter((site) => site !== chosen), away, [0, 0.1, 0.25, 0.5, 0.75, 1]);
    return [
      cells(`From ${chosen.name}`, "#e69f00", [chosen], 0.9),
      ...shaded.map(([name, own], at) => cells(name, SHADES[at], own, 0.8)),
      dots((site) => ({ details: `${away(site).toFixed(3)} from ${chosen.name}` })),
    ];
  }

  const WEIGHTS = [[0.6, "#aab4be"], [1.2, "#6b7783"], [2.4, "#39434e"], [4, "#000000"]];
  const LAYERS = {
    areas: () => classes(Array.from({ length: Math.max(...sites.map((site) => site.area)) }, (_, at) => `Area ${at + 1}`), (site) => site.area - 1, "Border"),
    continuum: () => [
      cells("", "none", sites, 0.9, ({ colour }) => ({ fill: colour, stroke: colour })),
      ...["#fa2d2d", "#2dfa2d", "#2d2dfa"].map((colour, at) => cells(`Dimension ${at + 1}`, colour, [], 0.9)),
      dots(),
    ],
    stability: () => [
      ...[[0.25, 0.5], [0.5, 0.75], [0.75, 0.95], [0.95, 1.01]].map(([low, high], at) =>
        lines(`From ${100 * low}%`, ...WEIGHTS[at], borders.filter(({ stability }) => low <= stability && stability < high))),
      points("", "circle", "#56b4e9", sites),
    ],
    reference: () => from(sites[0]),
    beams: () => [
      ...bands(atlas.beams.map((pair) => ({ sites: pair })), (beam) => distance(...beam.sites), [0, 0.15, 0.45, 1])
        .map(([name, own], at) => lines(name, [2, 1.2, 0.6][at], SHADES[at], own, (beam) => ({ type: "LineString", coordinates: beam.sites.map((at) => sites[at].at) }))).reverse(),
      dots(),
    ],
    neighbours: () => [
      ...bands(borders, (border) => distance(...border.sites), [0, 0.5, 0.75, 0.92, 1]).map(([name, own], at) => lines(name, ...WEIGHTS[at], own)),
      points("", "circle", "#56b4e9", sites),
    ],
  };
  const view = sites.map((site) => site.at);
  for (const holder of document.querySelectorAll("[data-atlas]")) {
    const { atlas: kind, title } = holder.dataset;
    drawMaps(holder, { title, view, layers: LAYERS[kind]() });
    if (kind !== "reference") continue;
    holder.addEventListener("choose", ({ detail: { feature, spec } }) => {
      const chosen = sites.find((site) => site.name === feature.properties.name);
      spec.layers = from(chosen);
      feature.properties.details = "every other site is now shaded by its distance from here";
    });
  }

  const section = document.getElementById("words"), list = document.getElementById("item");
  const make = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });
  function showWord({ item, number, variants, columns, where, of, forms, said }) {
    const table = section.querySelector("table"), [before, part, after, third] = where, word = make("span", "");
    word.className = "word";
    word.append(before, make("mark", part), after);
    document.getElementById("where").replaceChildren(...(third ? [`The variants differ most at the ${third} of the word, at about `, word, "."] : []));
    document.getElementById("measured").hidden = !third;
    table.tHead.rows[0].replaceChildren(...columns.map((name) => Object.assign(make("th", name), { scope: "col" })));
    table.tBodies[0].replaceChildren();
    for (const { name, play, cells } of variants) {
      const row = table.tBodies[0].insertRow(), plays = document.getElementById(play)?.dataset.audio;
      const label = row.insertCell().appendChild(make(plays ? "button" : "span", name));
      if (plays) Object.assign(label, { type: "button" }).dataset.play = play;
      row.append(...cells.map((text) => make("td", text)));
    }
    if ((section.querySelector("figure").hidden = !sites.length)) return;
    const details = (site) => ({ details: [`variant ${of[site.number]}`, forms[said[site.number]]].filter(Boolean).join(", "), play: `a${number}-${atlas.numbers[site.number]}` });
    const layers = classes(variants.map(({ name }) => (name.length > 30 ? `${name.slice(0, 29)}…` : name)), (site) => "ABCD".indexOf(of[site.number]), "Isogloss", details);
    drawMaps(section.querySelector(".map"), { title: `Variants of ${item}`, view, layers });
  }
  if (section) {
    list.append(...atlas.words.map(({ item }) => make("option", item)));
    (list.onchange = () => showWord(atlas.words[list.selectedIndex]))();
  }
}
