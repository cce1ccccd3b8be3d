// Draws every .map from the layers that it holds. The SVG carries its own style, so it prints alone.
const drawMaps = (() => {
  const FONT = "Helvetica, Arial, sans-serif", SIZE = 12, ROW = 19, RADIAN = Math.PI / 180;
  const SYMBOLS = {
    circle: (r) => `m${-r} 0a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`,
    square: (r) => corners(4, 1.25 * r, 1.25 * r, 0.5),
    triangle: (r) => corners(3, 1.45 * r, 1.45 * r),
    diamond: (r) => corners(4, 1.35 * r, 1.35 * r),
    star: (r) => corners(10, r, 0.45 * r),
    cross: (r) => `m${-r} ${-r}l${2 * r} ${2 * r}m0 ${-2 * r}l${-2 * r} ${2 * r}`,
    line: () => "m-8 0h16",
    area: () => "m-7 -5h14v10h-14z",
  };
  const ruler = document.createElement("canvas").getContext("2d");
  let base, maps = 0;

  function corners(count, outer, inner, turn = 0) {
    let last = [0, 0];
    const steps = Array.from({ length: count }, (_, at) => {
      const angle = (2 * Math.PI * (at + turn)) / count, reach = at % 2 ? inner : outer;
      const [x, y] = last;
      last = [reach * Math.sin(angle), -reach * Math.cos(angle)];
      return `${at ? "l" : "m"}${(last[0] - x).toFixed(2)} ${(last[1] - y).toFixed(2)}`;
    });
    return `${steps.join("")}z`;
  }

  function widthOf(text, bold) {
    ruler.font = `${bold ? "bold " : ""}${SIZE}px ${FONT}`;
    return ruler.measureText(text).width;
  }

  function extent(points) {
    const along = (axis, pick) => points.reduce((best, point) => pick(best, point[axis]), points[0][axis]);
    return [[along(0, Math.min), along(1, Math.min)], [along(0, Math.max), along(1, Math.max)]];
  }

  // Mercator's projection keeps shapes; for the whole world, Miller's swells the north less.
  function readBase() {
    const { box: [west, south, east, north], step, land, provinces, towns } = JSON.parse(document.getElementById("basemap").textContent);
    const damping = east - west < 360 ? 1 : 0.8, middle = (west + east) / 2;
    const project = ([x, y]) => [
      x - 360 * Math.round((x - middle) / 360.01),
      -Math.asinh(Math.tan(damping * Math.max(-85, Math.min(y, 85)) * RADIAN)) / damping / RADIAN,
    ];
    const unpack = (steps) => {
      let x = 0, y = 0;
      return Array.from({ length: steps.length / 2 }, (_, at) => project([(x += steps[2 * at]) * step, (y += steps[2 * at + 1]) * step]));
    };
    const shape = (type, coordinates, outline) => ({ type, coordinates, bounds: extent(outline) });
    return {
      project,
      latitude: (y) => Math.atan(Math.sinh(-y * damping * RADIAN)) / damping,
      bounds: [project([west, north]), project([east, south])],
      land: land.map((rings) => rings.map(unpack)).map((rings) => shape("Polygon", rings, rings[0])),
      provinces: provinces.map(unpack).map((line) => shape("LineString", line, line)),
      towns: towns.map(([name, country, ...at]) => ({ name, country, at: project(at) })),
    };
  }

  const projected = (points) => (typeof points[0] === "number" ? base.project(points) : points.map(projected));
  const add = (parent, tag, attributes) => {
    const child = parent.append(tag);
    for (const [name, value] of Object.entries(attributes)) if (name !== "r") child.attr(name, value);
    return child;
  };
  const mark = (parent, symbol, [x, y], style) => add(parent, "path", { ...style, d: `M${x.toFixed(1)} ${y.toFixed(1)}${SYMBOLS[symbol](style.r)}` });
  const write = (parent, text, x, y, style) => add(parent, "text", { x: x.toFixed(1), y: y.toFixed(1), fill: "#1d2630", ...style }).text(text);
  const HALO = { stroke: "#ffffff", "stroke-width": 2.5, "stroke-linejoin": "round", "paint-order": "stroke" };

  // Writes each name on the first side of its point where no earlier one stands.
  function labeller(parent, width, height, taken) {
    const written = new Set();
    return (text, [x, y], style, gap, margin) => {
      if (written.has(text)) return false;
      const long = widthOf(text, style["font-weight"]) + text.length * (style["letter-spacing"] ?? 0);
      const sides = gap
        ? [[gap, 0], [-gap - long, 0], [-long / 2, -gap - 6], [-long / 2, gap + 6]]
        : [0, 14, -14].map((down) => [-long / 2, down]);
      for (const [right, down] of sides) {
        const box = [x + right, y + down - 7, x + right + long, y + down + 7];
        const clear = (other) => box[2] + margin < other[0] || other[2] + margin < box[0] || box[3] + margin < other[1] || other[3] + margin < box[1];
        if (box[0] < 2 || box[1] < 2 || box[2] > width - 2 || box[3] > height - 2 || !taken.every(clear)) continue;
        taken.push(box);
        written.add(text);
        return write(parent, text, box[0], y + down + 4, { ...HALO, ...style });
      }
      return false;
    };
  }

  function names(ground, spec, onScreen, width, height) {
    const seen = (item) => ((item.xy = onScreen(item.at)), item.xy[0] > 0 && item.xy[0] < width && item.xy[1] > 0 && item.xy[1] < height);
    const points = (test) => spec.layers.filter(test).flatMap((layer) => layer.features.filter((one) => one.at && seen(one)));
    const brief = (one) => one.properties.name.split(", ")[0];
    const stars = points((layer) => layer.symbol === "star").map(({ xy: [x, y] }) => [x - 8, y - 8, x + 8, y + 8]);
    const label = labeller(ground, width, height, [[0, height - 32, 125, height], ...stars]);
    const towns = base.towns.filter(seen), room = (width * height) / 16000;
    for (const one of points((layer) => layer.labels === "bold")) label(brief(one), one.xy, { "font-weight": "bold" }, 9, 0);
    for (const [country, own] of [...Map.groupBy(towns, (town) => town.country)].sort((a, b) => b[1].length - a[1].length).slice(0, room / 2)) {
      const middle = [0, 1].map((axis) => own.map((town) => town.xy[axis]).sort((a, b) => a - b)[own.length >> 1]);
      label(country.toUpperCase(), middle, { fill: "#59636e", "letter-spacing": 1 }, 0, 6);
    }
    const sites = points((layer) => layer.labels === "plain"), crowded = sites.length > 3 * room;
    const nameTowns = (most) => {
      for (const town of towns) {
        if (most <= 0) return;
        if (!label(town.name, town.xy, { fill: "#4d5761", "font-style": "italic" }, 5, 12)) continue;
        mark(ground, "square", town.xy, { r: 1.6, fill: "#ffffff", stroke: "#4d5761" });
        most--;
      }
    };
    nameTowns(room / (crowded ? 2 : 5));
    if (sites.length < 25 * room) for (const one of sites) label(brief(one), one.xy, {}, 6, crowded ? 16 : 1);
    if (!crowded) nameTowns(room / 3);
  }

  function scaleBar(ground, kmPerPixel, height) {
    const most = 100 * kmPerPixel, power = 10 ** Math.floor(Math.log10(most));
    const km = [5, 2, 1].map((digit) => digit * power).find((length) => length <= most);
    add(ground, "path", { d: `M12 ${height - 15}v5h${(km / kmPerPixel).toFixed(1)}v-5`, fill: "none", stroke: "#1d2630", "stroke-width": 1.3 });
    write(ground, `${km.toLocaleString("en")} km`, 16, height - 15, HALO);
  }

  // Gives the height that it took.
  function legend(svg, spec, width, top) {
    let x = 0, y = top + 15;
    for (const { name, symbol, style } of spec.layers.filter((layer) => layer.name)) {
      const long = 36 + widthOf(name);
      if (x && x + long - 12 > width) [x, y] = [0, y + ROW];
      mark(svg, symbol, [x + 10, y], { ...style, r: Math.min(Math.max(style.r, 4), 7) });
      write(svg, name, x + 22, y + 4);
      x += long;
    }
    const notes = [[spec.caveat, "#a83a00"], ["Land: Natural Earth. Towns: GeoNames.", "#59636e"]];
    for (const [note, fill] of notes) {
      for (const words of note?.match(new RegExp(`.{1,${Math.floor(width / 6.3)}}(\\s|$)`, "g")) ?? []) write(svg, words, 2, (y += ROW) + 2, { fill });
    }
    return y + 9 - top;
  }

  function drawMap(holder, spec) {
    base ??= readBase();
    let described;
    function prepare() {
      const features = spec.layers.flatMap((layer) => (layer.features ??= []));
      for (const one of features) {
        one.shape ??= { type: one.geometry.type, coordinates: projected(one.geometry.coordinates) };
        if (one.shape.type === "Point") one.at = one.shape.coordinates;
      }
      described = features.filter((one) => one.at && one.properties.name);
    }
    prepare();
    const root = d3.select(holder).html(""), tools = add(root, "p", { class: "tools" }), clip = `frame${++maps}`;
    const svg = add(root, "svg", { "font-family": FONT, "font-size": SIZE, tabindex: 0, role: "application", "aria-label": `${spec.title}. Arrow keys move the map, and plus and minus zoom.` });
    const hint = "Point at a place, or tap it. Click the map to zoom with the wheel.";
    const details = add(root, "p", { class: "quiet details", "aria-live": "polite" }).text(hint);
    let width = 0, height, view, first, chosen, waiting;

    function paint() {
      const onScreen = (at) => view.apply(at), [low, high] = [view.invert([0, 0]), view.invert([width, height])];
      const path = d3.geoPath(d3.geoTransform({ point(x, y) { this.stream.point(...onScreen([x, y])); } })).digits(1);
      const visible = (shapes) => shapes.filter(({ bounds: [a, b] }) => a[0] < high[0] && a[1] < high[1] && b[0] > low[0] && b[1] > low[1]).map(path).join("");
      svg.html("");
      add(add(svg, "clipPath", { id: clip }), "rect", { width, height });
      const ground = add(svg, "g", { "clip-path": `url(#${clip})`, "fill-rule": "evenodd", "stroke-linejoin": "round" });
      add(ground, "rect", { width, height, fill: "#dcebf5" });
      add(ground, "path", { d: visible(base.land), fill: "#f8f6f0", stroke: "#8b96a1", "stroke-width": 0.6 });
      add(ground, "path", { d: visible(base.provinces), fill: "none", stroke: "#cfcfc8", "stroke-width": 0.6 });
      for (const { symbol, style: { r, ...style }, features } of spec.layers) {
        const group = add(ground, "g", style);
        for (const one of features) {
          const own = one.properties.style;
          if (one.at) mark(group, symbol, onScreen(one.at), { r: symbol === "star" ? r : r * Math.min(width / 450, 1), ...own });
          else add(group, "path", { d: path(one.shape), ...own });
        }
      }
      if (chosen) mark(ground, "circle", onScreen(chosen.at), { r: 9, fill: "none", stroke: "#1d2630", "stroke-width": 2 });
      names(ground, spec, onScreen, width, height);
      scaleBar(ground, (111.2 * Math.cos(base.latitude((low[1] + high[1]) / 2))) / view.k, height);
      add(svg, "rect", { x: 0.5, y: 0.5, width: width - 1, height: height - 1, fill: "none", stroke: "#8b96a1" });
      const whole = height + legend(svg, spec, width, height);
      svg.attr("viewBox", `0 0 ${width} ${whole}`).attr("width", width).attr("height", whole);
    }

    // A map that has not been clicked lets the page scroll past it.
    const engaged = (event) => document.activeElement === svg.node() || event.ctrlKey || event.touches?.length > 1;
    const zoom = d3.zoom().translateExtent(base.bounds).filter((event) => !event.button && (engaged(event) || !/wheel|touch/.test(event.type)));
    zoom.on("zoom", ({ transform }) => {
      view = transform;
      waiting ??= requestAnimationFrame(() => ((waiting = undefined), paint()));
    });
    svg.call(zoom).style("touch-action", null);

    function fit() {
      if (!holder.clientWidth || holder.clientWidth === width) return;
      const [[west, north], [east, south]] = extent(spec.view.map(base.project)), [low, high] = base.bounds;
      const across = Math.max(east - west, 0.2), down = Math.max(south - north, 0.2);
      width = holder.clientWidth;
      height = Math.round(Math.max(240, Math.min((width * down) / across + 40, 1.25 * width, width > 700 ? 640 : 520)));
      const least = Math.min(width / (high[0] - low[0]), height / (high[1] - low[1]));
      const scale = Math.max(Math.min((width - 50) / across, (height - 50) / down), least);
      zoom.extent([[0, 0], [width, height]]).scaleExtent([least, Math.max(4000, scale)]);
      first = d3.zoomIdentity.translate(width / 2, height / 2).scale(scale).translate(-(west + east) / 2, -(north + south) / 2);
      first = zoom.constrain()(first, [[0, 0], [width, height]], base.bounds);
      svg.call(zoom.transform, first);
      paint();
    }

    const nearest = (event) => {
      const [x, y] = d3.pointer(event, svg.node()), gap = ({ at }) => Math.hypot(view.applyX(at[0]) - x, view.applyY(at[1]) - y);
      const best = described.reduce((best, one) => (gap(one) <= gap(best) ? one : best), described[0]);
      return best && y < height && gap(best) < 30 ? best : undefined;
    };
    const describe = (one) => details.text(one ? [one.properties.name, one.properties.details].filter(Boolean).join(": ") : hint);
    function choose(one) {
      chosen = one;
      if (one) holder.dispatchEvent(new CustomEvent("choose", { detail: { feature: one, spec }, bubbles: true }));
      prepare(); // a listener may have changed the layers
      describe(one);
      paint();
    }
    svg.on("pointermove", (event) => describe(nearest(event) ?? chosen)).on("click", (event) => {
      svg.node().focus({ preventScroll: true });
      choose(nearest(event));
    });
    svg.on("keydown", (event) => {
      const move = { ArrowLeft: [60, 0], ArrowRight: [-60, 0], ArrowUp: [0, 60], ArrowDown: [0, -60] }[event.key];
      const factor = { "+": 1.6, "=": 1.6, "-": 1 / 1.6 }[event.key];
      if (event.ctrlKey || event.metaKey || !(move || factor)) return;
      event.preventDefault();
      if (move) svg.call(zoom.translateBy, ...move.map((pixels) => pixels / view.k));
      else svg.call(zoom.scaleBy, factor);
    });

    const button = (text, name, act) => add(tools, "button", { type: "button", "aria-label": name }).text(text).on("click", act);
    button("+", "Zoom in", () => svg.call(zoom.scaleBy, 1.6));
    button("−", "Zoom out", () => svg.call(zoom.scaleBy, 1 / 1.6));
    button("Reset", "Reset the view", () => svg.call(zoom.transform, first));
    const places = [...new Map(described.map((one) => [one.properties.name, one])).values()].sort((a, b) => a.properties.name.localeCompare(b.properties.name));
    const finder = add(tools, "select", { "aria-label": "Find a place" }).on("change", ({ target }) => {
      const one = places[target.selectedIndex - 1];
      if (one) svg.call(zoom.translateTo, ...one.at);
      choose(one);
    });
    for (const text of ["Find…", ...places.map((one) => one.properties.name)]) finder.append("option").text(text);
    button("SVG", "Save as SVG", () => saveFigure(svg.node(), spec.title));
    button("GeoJSON", "Save as GeoJSON", () => {
      const features = spec.layers.flatMap(({ name, features }) => features.map(({ type, geometry, properties: { style, play, ...properties } }) => ({ type, geometry, properties: { layer: name, ...properties } })));
      save(`${fileName(spec.title)}.geojson`, "application/geo+json", JSON.stringify({ type: "FeatureCollection", features }));
    });
    fit();
    holder.watcher?.disconnect();
    (holder.watcher = new ResizeObserver(() => requestAnimationFrame(fit))).observe(holder);
  }

  return (inside, spec) => {
    if (spec) return drawMap(inside, spec);
    for (const data of inside.querySelectorAll(".map > script")) drawMap(data.parentNode, JSON.parse(data.textContent));
  };
})();
