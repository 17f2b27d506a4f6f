const PLOT = { width: 1030, left: 62 };
const SERIES_COLOURS = ["var(--forward)", "var(--data_wait)", "var(--device_wait)"];

// A round number no smaller than `value`.
function roundUp(value) {
  const unit = 10 ** Math.floor(Math.log10(value || 1));
  return unit * [1, 1.5, 2, 3, 4, 6, 8, 10].find((multiple) => unit * multiple >= value * 0.9999);
}

// Returns the drawing, and where a value lies in it.
function plot(height, top, label) {
  const y = (value) => height * (1 - Math.min(value / top, 1));
  const grid = [0, top / 2, top].map((value) => [
    svg("line", { class: "grid", x1: PLOT.left, x2: PLOT.width, y1: y(value), y2: y(value) }),
    (height > 70 || value !== top / 2) && svg("text", { x: PLOT.left - 8, y: y(value) + 4, "text-anchor": "end" }, label(value)),
  ]);
  return [svg("svg", { viewBox: `0 0 ${PLOT.width} ${height}`, role: "img" }, grid), y];
}

const totalOf = (bin) => sum(Object.values(bin.ms));

// A few very long steps, such as the first, would flatten all the others, and are cut off.
function topOf(bins) {
  const totals = bins.map(totalOf).sort((a, b) => a - b);
  return roundUp(Math.min(largest(totals), 3 * totals[Math.floor(0.9 * (totals.length - 1))]));
}

function stepsPanel(bins, x) {
  const top = topOf(bins);
  const [drawing, y] = plot(170, top, millis);
  for (const bin of bins) {
    if (totalOf(bin) > top * 1.01) {
      fill(drawing, {}, [svg("text", { x: (x(bin.start) + x(bin.end)) / 2, y: -1, "text-anchor": "middle", tip: millis(totalOf(bin)) }, "▴")]);
    }
    const width = x(bin.end) - x(bin.start);
    const shown = BUCKETS.filter((bucket) => bin.ms[bucket] > totalOf(bin) / 500);
    const title = bin.count > 1 ? `mean of steps ${bin.first} to ${bin.first + bin.count - 1}` : `step ${bin.first}`;
    const tip = [`${title}: ${millis(totalOf(bin))}`, ...shown.map((bucket) => `${spaced(bucket)} ${millis(bin.ms[bucket])}`)];
    let below = 0;
    drawing.append(svg("g", { tip: tip.join("\n"), "shape-rendering": "crispEdges" }, shown.map((bucket) => {
      below += bin.ms[bucket];
      return svg("rect", { x: x(bin.start), y: y(below), width: width > 7 ? width - 1 : width + 0.3,
        height: y(below - bin.ms[bucket]) - y(below), style: { fill: colourOf(bucket) } });
    })));
  }
  const key = BUCKETS.filter((bucket) => bins.some((bin) => bin.ms[bucket] > totalOf(bin) / 20))
    .map((bucket) => html("span.soft", {}, swatch(colourOf(bucket)), spaced(bucket)));
  return [html(".panel-title", {}, html("b", {}, "Step time"), key), drawing];
}

function seriesPanel(group, x, height = 52) {
  const { panel: name, unit, limit } = group[0];
  const label = (value) => (unit[0] === "B" ? bytes(value) + unit.slice(1) : unit === "%" ? `${value.toFixed(0)}%` : `${number(value)} ${unit}`);
  const most = largest(group.flatMap((series) => series.points.map(([, value]) => value)));
  const [drawing, y] = plot(height, limit || roundUp(Math.max(most, unit[0] === "B" ? 1e6 : 0)), label);
  group.forEach(({ name: own, points }, index) => {
    const colour = SERIES_COLOURS[index % SERIES_COLOURS.length];
    const line = points.map(([time, value]) => `${x(time)},${y(value)}`).join(" ");
    const floor = `${x(points[points.length - 1][0])},${y(0)} ${x(points[0][0])},${y(0)}`;
    fill(drawing, {}, [
      svg("polygon", { points: `${line} ${floor}`, style: { fill: colour, opacity: 0.14 } }),
      svg("polyline", { points: line, style: { fill: "none", stroke: colour, strokeWidth: 1.5 } }),
      points.map(([time, value]) => svg("circle", { cx: x(time), cy: y(value), r: points.length > 40 ? 4 : 2.5,
        tip: `${own}: ${label(value)}`, style: { fill: points.length > 40 ? "transparent" : colour } })),
    ]);
  });
  const key = group.map((series, index) => html("span.soft", {}, swatch(SERIES_COLOURS[index % SERIES_COLOURS.length]), series.name));
  return [html(".panel-title", {}, html("b", {}, name), key), drawing];
}

function timeAxis(seconds, x) {
  const unit = seconds > 4 * 3600 ? 3600 : seconds > 600 ? 60 : 1;
  const gap = unit * roundUp(seconds / unit / 8);
  const label = (time) => (seconds < 2 ? `${number(time * 1000)} ms` : seconds < 600 ? `${number(time)} s` : duration(time));
  const ticks = Array.from({ length: Math.floor(seconds / gap) + 1 }, (_, index) => index * gap);
  return svg("svg", { viewBox: `0 0 ${PLOT.width} 22` },
    ticks.map((time) => svg("text", { x: x(time), y: 18, "text-anchor": "middle" }, label(time))));
}

function timeSection() {
  const seconds = largest([...charts.steps.map((bin) => bin.end), ...charts.series.flatMap((series) => series.points.map(([time]) => time))]);
  if (!seconds) return null;
  const x = (time) => PLOT.left + (time / seconds) * (PLOT.width - PLOT.left);
  const panels = [...new Set(charts.series.map((series) => series.panel))];
  return section("The steady state", "A step is as wide as it is long, and all panels share the time axis.",
    charts.steps.length > 1 && stepsPanel(charts.steps, x),
    panels.map((name) => seriesPanel(charts.series.filter((series) => series.panel === name), x)), timeAxis(seconds, x));
}
