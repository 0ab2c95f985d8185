// Draws the report. The user's text only ever becomes text nodes.
"use strict";
const { report, sources, limits } = JSON.parse(document.getElementById("data").textContent);
const SVG_TAGS = new Set(["svg", "line", "polyline", "circle", "rect", "text", "title"]);
const CONTEXT_LINES = 3;

function h(tag, attributes, ...children) {
  const node = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "onclick") node.addEventListener("click", value);
    else node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child || child === 0) node.append(child);
  return node;
}

const ratio = (part, whole) => (whole > 0 ? (part ?? 0) / whole : 0);
const short = (x) => String(Number(x.toPrecision(3)));
const percent = (x) => `${(100 * x).toFixed(x > 0 && x < 0.095 ? 1 : 0)}%`;
const words = (name) => name.replaceAll("_", " ");
const baseName = (path) => path.slice(path.lastIndexOf("/") + 1);

function scaled(x, step, units) {
  let unit = 0;
  for (; x >= step - 0.5 && unit < units.length - 1; unit++) x /= step;
  return `${x >= 1000 ? Math.round(x) : short(x)}${units[unit]}`;
}
const amount = (x) => scaled(x, 1000, ["", "k", "M", "G", "T", "P"]);
const bytes = (x) => scaled(x, 1024, [" B", " KiB", " MiB", " GiB", " TiB"]);
const time = (x) => scaled(x * 1e6, 1000, [" µs", " ms", " s"]);

// Rows of [label, value, text, colour].
function bars(rows, most = Math.max(...rows.map((row) => row[1]))) {
  return h("div", { class: "bars" }, rows.map(([label, value, text, colour = "main"]) => [
    h("span", {}, label),
    h("span", {}, h("i", {
      class: "bar",
      style: `width:${100 * Math.min(ratio(value, most), 1)}%;background:var(--${colour})`,
    })),
    h("span", {}, text),
  ]));
}

function panel(title, note, ...content) {
  return h("section", {}, h("h3", {}, title), content, note && h("p", { class: "soft" }, note));
}

// An axis is {low, high, ticks, label, format}. `draw` gets the functions that place values.
function plot(width, height, across, up, draw) {
  const [left, right, top, bottom] = [48, width - 22, 22, height - 36];
  const x = (v) => left + ((right - left) * (v - across.low)) / (across.high - across.low);
  const y = (v) => bottom - ((bottom - top) * (v - up.low)) / (up.high - up.low);
  return h("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": `${up.label} by ${across.label}` },
    up.ticks.map((v) => [
      h("line", { class: "grid", x1: left, x2: right, y1: y(v), y2: y(v) }),
      h("text", { x: left - 6, y: y(v) + 4, "text-anchor": "end" }, up.format(v)),
    ]),
    across.ticks.map((v) => [
      h("line", { class: "grid", x1: x(v), x2: x(v), y1: bottom, y2: bottom + 4 }),
      h("text", { x: x(v), y: bottom + 16, "text-anchor": "middle" }, across.format(v)),
    ]),
    h("text", { x: (left + right) / 2, y: height - 3, "text-anchor": "middle" }, across.label),
    h("text", { x: 0, y: 10 }, up.label),
    draw(x, y));
}

function range(low, high, step = 1) {
  return Array.from({ length: Math.floor((high - low) / step) + 1 }, (_, i) => low + i * step);
}

function curve(points, colour, extra = {}) {
  return h("polyline", { class: "curve", stroke: `var(--${colour})`, points: points.join(" "), ...extra });
}

function roofline(chosen) {
  const { gpu } = report, log = Math.log10;
  // What stays in the L2 at the end is written back later.
  const traffic = (k) => Math.max(k.memory_read_bytes + k.memory_written_bytes, 32 * k.sectors_touched, 32);
  const points = report.kernels.filter((k) => k.flops > 0 && k.predicted_seconds > 0).map((k) =>
    ({ k, across: log(k.flops / traffic(k)), up: log(k.flops / k.predicted_seconds) }));
  const roofs = [["float", gpu.flops_per_second, "main"]];
  if (points.some(({ k }) => k.double_flops)) roofs.push(["double", gpu.double_flops_per_second, "other"]);
  if (points.some(({ k }) => k.matrix_flops)) roofs.push(["matrix", gpu.matrix_flops_per_second, "good"]);
  const axis = (values, label) => {
    const low = Math.floor(Math.min(...values)), high = Math.ceil(Math.max(...values));
    const ticks = range(low, high, Math.ceil((high - low) / 8));
    return { low, high, label, ticks, format: (v) => amount(10 ** v) };
  };
  const memory = log(gpu.bytes_per_second);
  const across = axis([-1, 3, ...points.map((p) => p.across)], "flops for each byte of device memory");
  const up = axis([memory + across.low, ...roofs.map((r) => log(r[1]) + 0.1), ...points.map((p) => p.up)], "flops a second");
  points.sort((a, b) => (a.k === chosen) - (b.k === chosen));
  const chart = plot(520, 300, across, up, (x, y) => [
    roofs.map(([name, rate, colour]) => [
      curve([[x(across.low), y(memory + across.low)], [x(log(rate) - memory), y(log(rate))],
             [x(across.high), y(log(rate))]], colour),
      h("text", { x: x(across.high), y: y(log(rate)) + (name === "double" ? 14 : -5), "text-anchor": "end" },
        `${name}, ${amount(rate)}`),
    ]),
    points.map(({ k, across, up }) => h("circle", {
      class: "kernel", cx: x(across), cy: y(up), fill: `var(--${k === chosen ? "warm" : "dull"})`,
      r: 4 + 5 * Math.sqrt(ratio(k.predicted_seconds, report.predicted_seconds)),
      onclick: () => choose(k),
    }, h("title", {}, `${k.name}: ${amount(10 ** up)} flops a second, ${amount(10 ** across)} for each byte`))),
  ]);
  const absent = report.kernels.length - points.length;
  return panel("Roofline", `The slope is ${scaled(gpu.bytes_per_second / 1e9, 1000, [" GB", " TB"])} a second.` +
    (absent ? ` Not shown: ${absent} with no floating-point arithmetic.` : ""), chart);
}

function kernelTable(chosen) {
  return panel("Kernels", "", h("div", { class: "scroll kernels" }, h("table", {},
    h("tr", {}, h("th", { class: "left" }, "Name"), ["Launches", "Time", "Share"].map((t) => h("th", {}, t)),
      h("th", { class: "left" }, "Limited by")),
    report.kernels.map((k) => h("tr", { class: k === chosen ? "chosen" : "" },
      h("td", { class: "left" },
        h("button", { class: "name", title: k.name, onclick: () => choose(k) }, k.name.replace(/^void /, ""))),
      h("td", {}, k.launches), h("td", {}, time(k.predicted_seconds)),
      h("td", {}, percent(ratio(k.predicted_seconds, report.predicted_seconds))),
      h("td", { class: "left" }, limits[k.limit]))))));
}

function tiles(k) {
  const first = k.first_launch, loads = k.global_load_sectors > 0;
  const tile = (label, value, note) =>
    h("div", {}, h("span", { class: "soft" }, label), h("b", {}, value), h("span", { class: "soft" }, note));
  return h("div", { class: "tiles" },
    tile("Predicted time", time(k.predicted_seconds), `${k.launches} launch${k.launches === 1 ? "" : "es"}`),
    tile("Limited by", limits[k.limit], k.limit in k.busy && `${percent(k.busy[k.limit])} busy`),
    tile("Active lanes", `${short(ratio(k.thread_instructions, k.instructions))} of 32`,
      `${percent(ratio(k.divergent_branches, k.branches))} of branches diverge`),
    tile("Occupancy", percent(k.filled_occupancy),
      `at most ${percent(k.occupancy)}, set by ${words(first.occupancy_limit)}`),
    tile("L1 and L2 hits", loads ? `${percent(k.l1_load_hit_rate)} and ${percent(k.l2_load_hit_rate)}` : "no loads",
      `${bytes(k.memory_read_bytes)} from memory`),
    tile("Modelled power", `${Math.round(k.power.watts)} W`, k.power.energy_saving >= 0.01 &&
      `${percent(k.power.energy_saving)} less energy at ${k.power.core_mhz} MHz, memory ${k.power.memory_mhz} MHz`));
}

const lineId = (k, place) => `line-${k.lines.findIndex((l) => l.file === place.file && l.line === place.line)}`;

function showLine(id) {
  document.querySelector(".found")?.classList.remove("found");
  document.getElementById(id).classList.add("found");
  document.getElementById(id).scrollIntoView({ block: "center", inline: "start" });
}

function advice(k) {
  if (!k.advice.length) return h("p", { class: "soft" }, "Nothing stands out to fix.");
  return h("ol", { class: "advice" }, k.advice.map((a) => h("li", {},
    a.file && [h("button", { onclick: () => showLine(lineId(k, a)) }, `${baseName(a.file)}:${a.line}`), ": "],
    a.message)));
}

// [title, the line's amount, what it is divided by, what would do, format]
const both = (l, name) => (l[`global_load_${name}`] ?? 0) + (l[`global_store_${name}`] ?? 0);
const COLUMNS = [
  ["Instructions", (l) => [l.instructions, l.instructions && 1], amount],
  ["Lanes", (l) => [l.thread_instructions, l.instructions], short],
  ["Diverges", (l) => [l.divergent_branches, l.divergent_branches && l.branches], percent],
  ["Sectors\na request", (l) => [both(l, "sectors"), both(l, "requests"), both(l, "least_sectors")], short],
  ["L1 hits", (l) => [l.l1_load_hits, l.global_load_sectors], percent],
  ["Bank passes\na request", (l) => [l.shared_passes, l.shared_requests, l.shared_least_passes], short],
  ["Lanes at\none atomic", (l) => [l.atomic_rounds, l.atomic_requests, l.atomic_requests], short],
];

function sourceTable(k, file, lines) {
  const text = sources[file], byNumber = new Map(lines.map((l) => [l.line, l]));
  const columns = COLUMNS.filter(([, get]) => lines.some((l) => get(l)[1] > 0));
  const near = (n) => (text ? range(Math.max(n - CONTEXT_LINES, 1), Math.min(n + CONTEXT_LINES, text.length)) : []);
  const shown = [...new Set(lines.flatMap((l) => [l.line, ...near(l.line)]))].sort((a, b) => a - b);
  const wide = (kind, content) => h("tr", { class: kind }, h("td", { colspan: columns.length + 3, class: "left" }, content));
  const rows = shown.map((number, i) => {
    const l = byNumber.get(number), share = l ? ratio(l.predicted_seconds, k.predicted_seconds) : 0;
    const heat = `background:linear-gradient(to right,color-mix(in srgb,var(--warm) 40%,transparent) ${100 * share}%,transparent 0)`;
    return [
      text && i > 0 && shown[i - 1] < number - 1 && wide("soft", "⋯"),
      h("tr", l ? { id: lineId(k, l) } : {},
        h("td", { style: heat }, share >= 0.0005 && percent(share)),
        columns.map(([, get, format]) => {
          const [part, whole, least] = l ? get(l) : [];
          return h("td", { class: part > 1.5 * least ? "bad" : "" }, whole > 0 && format(ratio(part, whole)));
        }),
        h("td", { class: "soft" }, number),
        h("td", { class: "code" }, text?.[number - 1] ?? (l && Object.keys(l.mix).join(", ")))),
      k.advice.filter((a) => a.file === file && a.line === number).map((a) => wide("note", a.message)),
    ];
  });
  const missing = lines[0].is_ptx
    ? "These are lines of PTX, which margay ptx --extract prints. Build with -lineinfo to see the source."
    : "The source file could not be read.";
  return panel(file, text ? "" : missing, h("div", { class: "scroll source" }, h("table", {},
    h("tr", {}, h("th", {}, "Time"), columns.map(([title]) => h("th", {}, title)), h("th", {}, "Line"), h("th", {})),
    rows)));
}

function annotatedSource(k) {
  const files = new Map();
  for (const l of k.lines) files.has(l.file) ? files.get(l.file).push(l) : files.set(l.file, [l]);
  const seconds = (lines) => lines.reduce((sum, l) => sum + l.predicted_seconds, 0);
  return [...files].sort((a, b) => seconds(b[1]) - seconds(a[1])).map(([file, lines]) => sourceTable(k, file, lines));
}

const SHARES = { low: 0, high: 1, ticks: [0, 0.25, 0.5, 0.75, 1], format: percent };

function sweep(name, cache, rate) {
  const sizes = cache.sweep.map((row) => Math.log2(row.bytes)), own = Math.log2(cache.bytes);
  const low = Math.min(sizes[0], Math.floor(own)), high = Math.max(sizes.at(-1), Math.ceil(own));
  const across = { low, high, ticks: range(low, high, 2), format: (v) => bytes(2 ** v), label: "size" };
  return panel(`${name} hits by size`, `The dot is this GPU's ${bytes(cache.bytes)}.`,
    plot(360, 210, across, { ...SHARES, label: "hit rate" }, (x, y) => [
      curve(cache.sweep.map((row, i) => [x(sizes[i]), y(row.hit_rate)]), "main"),
      h("circle", { cx: x(own), cy: y(rate), r: 4.5, fill: "var(--warm)" }),
    ]));
}

function reuse(k) {
  const rows = k.l1.reuse_distances, own = Math.log2(k.l1.bytes / 128);
  const high = Math.max(14, ...rows.map((row) => Math.log2(row.below_lines)));
  const top = Math.ceil(5 * Math.max(0.01, ...rows.map((row) => row.sectors / k.global_load_sectors))) / 5;
  const across = { low: -1, high, ticks: range(0, high, 3), format: (v) => (2 ** v).toLocaleString("en"), label: "other lines touched in between" };
  const up = { low: 0, high: top, ticks: [0, top / 2, top], format: percent, label: "share of sectors" };
  return panel("L1 reuse distance", "Reuse to the right of the dashes is too late. First touches are not shown.",
    plot(360, 210, across, up, (x, y) => [
      rows.map(({ below_lines, sectors }) => {
        const at = Math.log2(below_lines), level = y(sectors / k.global_load_sectors);
        return h("rect", { x: x(at - 1) + 1, width: x(1) - x(0) - 2, y: level, height: y(0) - level, fill: "var(--main)" },
          h("title", {}, `${amount(sectors)} sectors below ${below_lines} lines`));
      }),
      curve([[x(own), y(0)], [x(own), y(top)]], "warm", { "stroke-dasharray": "4 3" }),
    ]));
}

function outcomes(name, sectors) {
  const whole = Object.values(sectors).reduce((sum, n) => sum + n, 0);
  const colour = (outcome) => (outcome === "hit" || outcome === "pending" ? "good" : "warm");
  return panel(`${name}: ${amount(whole)} sectors read`, "", bars(Object.entries(sectors).map(([outcome, n]) =>
    [outcome, n, percent(ratio(n, whole)), colour(outcome)]), whole));
}

function sharing(k) {
  const row = (label, part, whole) => [label, ratio(part, whole), whole > 0 ? percent(ratio(part, whole)) : "none"];
  return panel("Sharing and parallelism",
    `${amount(k.block_parallelism)} blocks and ${amount(k.thread_parallelism)} threads could work at once. ` +
    `The first launch is ${k.first_launch.grid.join("×")} blocks of ${k.first_launch.block.join("×")}.`,
    bars([
      row("sectors used by several warps", k.sectors_shared_by_warps, k.sectors_touched),
      row("sectors used by several blocks", k.sectors_shared_by_blocks, k.sectors_touched),
      row("shared reads of another's data", k.shared_reads_from_other_threads, k.shared_reads),
    ], 1));
}

function details(k) {
  const used = (object, least) => Object.entries(object).filter(([, n]) => n > least).sort((a, b) => b[1] - a[1]);
  return [
    h("h2", {}, k.name), advice(k), tiles(k), annotatedSource(k),
    h("div", { class: "columns" },
      panel("How busy each part is", "", bars(used(k.busy, 0.005).map(([name, share]) =>
        [limits[name], share, percent(share), name === k.limit ? "warm" : "main"]), 1)),
      panel(`${amount(k.instructions)} instructions`, "", bars(used(k.mix, 0).map(([kind, n]) =>
        [kind, n, percent(n / k.instructions)]))),
      panel("Issued under each reconvergence scheme", "", bars(Object.entries(k.issued).map(([scheme, n]) =>
        [words(scheme).replace("post ", "post-"), n, amount(n)]))),
      k.global_load_sectors > 0 && [
        reuse(k), sweep("L1", k.l1, k.l1_load_hit_rate), sweep("L2", k.l2, k.l2_load_hit_rate),
        outcomes("L1", k.l1.sectors), outcomes("L2", k.l2.sectors),
      ],
      sharing(k)),
  ];
}

function draw(chosen) {
  const { gpu, kernels } = report, scrolled = document.querySelector(".kernels")?.scrollTop ?? 0;
  document.title = `${baseName(report.program)}: margay profile`;
  document.getElementById("page").replaceChildren(h("div", {},
    h("h1", {}, report.program),
    h("p", {}, chosen
      ? `${kernels.length} kernel${kernels.length === 1 ? "" : "s"} would take ${time(report.predicted_seconds)} on the ${gpu.title}.`
      : "The program launched no kernel."),
    h("p", { class: "soft" }, "Counts are exact. Times, hit rates and power are modelled, with cold caches at each launch" +
      (gpu.measured ? "." : ", on a description of the GPU that has not been measured.")),
    chosen && [h("div", { class: "columns" }, kernelTable(chosen), roofline(chosen)), details(chosen)]));
  document.querySelector(".kernels")?.scrollTo(0, scrolled);
}

const fromAddress = () => draw(report.kernels[Number(location.hash.slice(1))] ?? report.kernels[0]);

function choose(kernel) {
  location.hash = report.kernels.indexOf(kernel);
}

addEventListener("hashchange", fromAddress);
fromAddress();
