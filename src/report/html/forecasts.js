const LIMITS = {
  cpu: "the number of cores", input: "loading", ranks: "the wait for other ranks",
  device: "the device's own work", loop: "the loop's work on the host", model: "the model's own computing",
};

function workerCurve({ current, best, most_that_fit: most, points }) {
  const [drawing, y] = plot(170, roundUp(largest(points.map(({ speedup }) => speedup.high))), (value) => `${number(value)}×`);
  const last = Math.max(points[points.length - 1].workers, 1);
  const x = (workers) => PLOT.left + 20 + (workers / last) * (PLOT.width - PLOT.left - 60);
  const line = (field, list = points) => list.map(({ workers, speedup }) => `${x(workers)},${y(speedup[field])}`).join(" ");
  const labelOf = (workers) => [workers === current && "now", workers === best && "best"].filter(Boolean).join(", ");
  const colour = "var(--forward)";
  fill(drawing, { "aria-label": "Forecast speed-up by number of workers" }, [
    svg("polygon", { points: `${line("high")} ${line("low", [...points].reverse())}`, style: { fill: colour, opacity: 0.14 } }),
    svg("polyline", { points: line("expected"), style: { fill: "none", stroke: colour, strokeWidth: 2 } }),
    points.map(({ workers, speedup: { expected, low, high } }) => [
      svg("circle", { cx: x(workers), cy: y(expected), r: labelOf(workers) ? 6 : 4,
        tip: `${counted(workers, "worker")}: ${expected.toFixed(2)}× (${low.toFixed(2)} to ${high.toFixed(2)})`,
        style: { fill: workers === best ? "var(--good)" : workers === current ? "var(--ink)" : colour } }),
      svg("text", { x: x(workers), y: y(expected) - 11, "text-anchor": "middle" }, labelOf(workers)),
    ]),
  ]);
  const advice = most !== null ? `memory and /dev/shm have room for ${most}` : `more than ${best} would not help`;
  return [
    html(".panel-title", {}, html("b", {}, "Speed-up by number of workers"), html("span.soft", {}, advice)),
    drawing,
    svg("svg", { viewBox: `0 0 ${PLOT.width} 22` },
      points.map(({ workers }) => svg("text", { x: x(workers), y: 18, "text-anchor": "middle" }, String(workers)))),
  ];
}

function proposalRow(title, { speedup, next_limit: limit, remarks }) {
  const notes = [limit && `then ${LIMITS[limit]} would set the pace`, ...remarks].filter(Boolean);
  return html(".fix", { style: { gridTemplateColumns: "1fr auto" } },
    html("span", {}, title, notes.length > 0 && html("div.soft", {}, `${sentence(notes.join("; "))}.`)),
    html("span.gain", { style: { gridColumn: "auto" } }, gain(speedup) || "no forecast"));
}

function settingRow({ key, value, applied, changes_results: changes, refusals }) {
  const outcome = [applied && (changes ? "applied; it can change results" : "applied"), ...refusals.map((why) => `refused: ${why}`)];
  return html("p", {}, html("code", {}, `${key}=${value}`), " ",
    html("span.soft", {}, outcome.filter(Boolean).join("; ") || "met nothing to apply to"));
}

function forecastsSection() {
  const { all_fixes: all, what_if: question, worker_curve: curve, replay, settings } = report;
  const asked = Object.entries(question?.set ?? {}).map(([key, value]) => `${key}=${value}`).join(", ");
  const method = replay.no_forecast ? `Gains are ceilings: ${replay.no_forecast}.`
    : `From a replay of the recorded costs, which comes within ${percent(Math.abs(replay.error))} of the measured step.`;
  return [
    (all || question || curve) && section("Forecasts", method,
      all && proposalRow("The first fix of every problem", all),
      question && proposalRow(`What if ${asked}?`, question),
      curve && curve.points.length > 1 && workerCurve(curve)),
    settings.length > 0 && section("Settings given to this run", "", settings.map(settingRow)),
  ];
}
