const RUN_PARTS = {
  imports: ["imports", "var(--gc)"],
  startup: ["start-up", "var(--loader_start)"],
  warmup: ["warm-up", "var(--compile)"],
  steps: ["steps", "var(--forward)"],
  evaluation: ["evaluation", "var(--evaluation)"],
  saves: ["saves", "var(--checkpoint)"],
  idle: ["idle", "var(--line)"],
  ending: ["after the last step", "var(--unexplained)"],
};

function runParts() {
  const whole = sum(Object.values(report.run_s));
  const parts = Object.entries(report.run_s).filter(([, seconds]) => seconds > whole / 500)
    .map(([part, seconds]) => [...RUN_PARTS[part], seconds]);
  return [
    html(".stack", {}, parts.map(([name, colour, seconds]) =>
      html("", { tip: `${name}: ${duration(seconds)}`, style: { width: `${(seconds / whole) * 100}%`, background: colour } }))),
    html(".legend", {}, parts.map(([name, colour, seconds]) =>
      html("span", {}, swatch(colour), `${name} `, html("span.soft", {}, `${duration(seconds)} · ${percent(seconds / whole)}`)))),
  ];
}

// Draws a line for each of `marks` over a panel. Each label has a row of its own.
function withMarks([title, drawing], marks, x) {
  const { height } = drawing.viewBox.baseVal;
  const lateFrom = 0.85 * PLOT.width;
  fill(drawing, {}, [
    charts.run.pauses.map(([start, end]) => svg("rect", {
      x: x(start), width: x(end) - x(start), height, tip: `idle for ${duration(end - start)}`, style: { fill: "var(--line)", opacity: 0.6 },
    })),
    marks.map(([time, label], row) => [
      svg("line", { class: "mark", x1: x(time), x2: x(time), y1: 0, y2: height }),
      svg("text", { class: "mark", x: x(time) + (x(time) > lateFrom ? -4 : 4), y: 13 + 13 * row, "text-anchor": x(time) > lateFrom ? "end" : "start" }, label),
    ]),
  ]);
  return [title, drawing];
}

function wholeRunSection() {
  const { length, steps, memory, marks } = charts.run;
  if (!length || !steps.length) return null;
  const x = (time) => PLOT.left + Math.min(time / length, 1) * (PLOT.width - PLOT.left);
  const isOfMemory = ([, label]) => label.startsWith("memory");
  return section("The whole run", "From launch to end. Outside the steady state, only what the hook times is divided. The workers' memory is what they have gained since they started.",
    report.run_s && runParts(),
    withMarks(stepsPanel(steps, x), marks.filter((mark) => !isOfMemory(mark)), x),
    memory.length > 0 && withMarks(seriesPanel(memory, x, 100), marks.filter(isOfMemory), x),
    timeAxis(length, x));
}
