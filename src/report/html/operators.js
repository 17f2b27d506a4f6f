const KIND_COLOURS = {
  "matrix products": "forward", convolutions: "backward", attention: "data_wait",
  "recurrent layers": "transfer", optimizer: "optimizer",
};
const kindColour = (kind) => colourOf(KIND_COLOURS[kind] ?? "unexplained");

function flopRate(value) {
  const power = Math.min(Math.max(Math.floor(Math.log10(Math.max(value, 1)) / 3), 2), 5);
  return `${+(value / 1000 ** power).toPrecision(3)} ${"MGTP"[power - 2]}FLOP/s`;
}

function moduleTable(operators) {
  const modules = new Map();
  for (const row of operators) {
    const name = row.module ?? (row.phase === "optimizer" ? "the optimizer" : "outside any module");
    const total = modules.get(name) ?? { name, ms: 0, flops: 0, costliest: row };
    modules.set(name, { ...total, ms: total.ms + row.ms, flops: total.flops + row.flops });
  }
  const rows = [...modules.values()].sort((a, b) => b.ms - a.ms).slice(0, 12);
  return table([
    ["Module", (row) => row.name, "wide.mono"],
    ["Per step", (row) => millis(row.ms)],
    ["", (row) => meter(row.ms / rows[0].ms, kindColour(row.costliest.kind))],
    ["Mostly", ({ costliest }) => [costliest.kind, costliest.dtype].filter(Boolean).join(", ")],
    ["Rate", (row) => (row.flops && row.ms ? flopRate((1000 * row.flops) / row.ms) : "")],
    ["Line", ({ costliest }) => costliest.where && place(costliest.where)],
  ], rows);
}

// Both axes are logarithmic. No operator can lie above the roof of its type.
function roofline(operators, { bytes_per_s: bandwidth, flops_per_s: peaks }) {
  const points = operators.filter((row) => row.flops && row.bytes && row.ms)
    .map((row) => ({ ...row, intensity: row.flops / row.bytes, rate: (1000 * row.flops) / row.ms }));
  const roofs = Object.entries(peaks).filter(([type, rate]) =>
    rate && (type === "bfloat16" || points.some((row) => row.dtype === type)));
  if (!points.length || !roofs.length || !bandwidth) return null;
  const decades = (values) =>
    [Math.floor(Math.log10(Math.min(...values))), Math.ceil(Math.log10(Math.max(...values)) + 0.05)];
  const [left, right] = decades([...points.map((row) => row.intensity), ...roofs.map(([, rate]) => rate / bandwidth)]);
  const [low, high] = decades([...points.map((row) => row.rate), ...roofs.map(([, rate]) => rate), bandwidth * 10 ** left]);
  const [height, margin] = [260, PLOT.left + 40];
  const x = (value) => margin + ((Math.log10(value) - left) / (right - left)) * (PLOT.width - margin - 20);
  const y = (value) => 8 + (height - 8) * (1 - (Math.log10(value) - low) / (high - low));
  const range = (first, last) => Array.from({ length: last - first + 1 }, (_, i) => 10 ** (first + i));
  const most = largest(points.map((row) => row.ms));
  return svg("svg", { viewBox: `0 0 ${PLOT.width} ${height + 40}`, role: "img", "aria-label": "Roofline" },
    range(low, high).map((rate) => [
      svg("line", { class: "grid", x1: margin, x2: x(10 ** right), y1: y(rate), y2: y(rate) }),
      svg("text", { x: margin - 8, y: y(rate) + 4, "text-anchor": "end" }, flopRate(rate))]),
    range(left, right).map((value) => svg("text", { x: x(value), y: height + 18, "text-anchor": "middle" }, number(value))),
    svg("text", { x: PLOT.width / 2, y: height + 36, "text-anchor": "middle" }, "FLOPs for each byte moved"),
    roofs.map(([type, rate]) => [
      svg("polyline", { style: { fill: "none", stroke: "var(--ink)", strokeWidth: 1.5 },
        points: `${margin},${y(Math.min(bandwidth * 10 ** left, rate))} ${x(rate / bandwidth)},${y(rate)} ${x(10 ** right)},${y(rate)}` }),
      svg("text", { x: x(10 ** right), y: y(rate) - 5, "text-anchor": "end" }, type)]),
    points.map((row) => svg("circle", {
      cx: x(row.intensity), cy: y(row.rate), r: 3 + 9 * Math.sqrt(row.ms / most),
      tip: `${row.name}, ${row.phase}, in ${row.module ?? "no module"}: ${millis(row.ms)}, ${flopRate(row.rate)}`,
      style: { fill: kindColour(row.kind), opacity: 0.7 },
    })));
}

function operatorsSection() {
  const { operators, model } = report;
  if (!operators.length) return null;
  const isMeasured = model.operator_times === "measured";
  const note = [
    isMeasured ? "Backward work is charged to its forward module and line." : "Times are estimated from the operators' shapes.",
    model.peak_share && `The step reaches ${percent(model.peak_share)} of the peak of ${model.peak.device}.`,
  ];
  const plotted = isMeasured && model.peak && roofline(operators, model.peak);
  return section("Inside the model", note.filter(Boolean).join(" "), moduleTable(operators),
    plotted && [html("p.soft", {}, "Each circle is a group of products or convolutions, sized by its time. The lines are the device's limits."), plotted]);
}
