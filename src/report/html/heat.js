// A row for each rank and a column for each step, darker where the rank needed longer than its peers.
function heatMap() {
  const rows = charts.heat_map;
  if (!rows.length) return null;
  const columns = rows[0].ms.length;
  const all = rows.flatMap((row) => row.ms).sort((a, b) => a - b);
  const low = all[Math.floor(all.length * 0.05)];
  const high = Math.max(all[Math.floor((all.length - 1) * 0.9995)], low * 1.5);
  const height = Math.min(rows.length * 18, 420);
  // In a large job a line of pixels shows the slowest of its ranks.
  const together = Math.ceil(rows.length / 140);
  const canvas = html("canvas.heat", { width: columns, height: Math.ceil(rows.length / together), style: { height: `${height}px` } });
  const slowest = (line, column) => rows.slice(line * together, (line + 1) * together).reduce((a, b) => (b.ms[column] > a.ms[column] ? b : a));
  const pen = canvas.getContext("2d");
  for (let line = 0; line < canvas.height; line++) {
    for (let column = 0; column < columns; column++) {
      pen.fillStyle = `rgba(226, 84, 36, ${0.06 + 0.94 * Math.max((slowest(line, column).ms[column] - low) / (high - low || 1), 0)})`;
      pen.fillRect(column, line, 1, 1);
    }
  }
  canvas.onpointermove = ({ offsetX, offsetY }) => {
    const column = Math.min(Math.floor((offsetX / canvas.clientWidth) * columns), columns - 1);
    const row = slowest(Math.min(Math.floor((offsetY / height) * canvas.height), canvas.height - 1), column);
    canvas.dataset.tip = `rank ${row.rank}: ${millis(row.ms[column] ?? 0)} of its own`;
  };
  return [html("h3", {}, "Rank by step"),
    html("p.soft", {}, `Each rank's own time in the last ${counted(columns * rows[0].steps, "step")}, without its wait for the others: ` +
      `from ${millis(low)} (faint) to ${millis(high)}. Rank ${rows[0].rank} is at the top.`), canvas];
}
