const FLAME_ROW = 19;
const isOwnFrame = (name) => /:\d+\)$/.test(name);

// Runs of library frames are cut to their first and last, unless `whole`.
function flameTree({ name, frames, stacks }, whole) {
  const root = { name, ms: 0, children: new Map() };
  for (const [ms, ...ids] of stacks) {
    const names = ids.map((id) => frames[id]);
    const isInside = (index) => [-1, 0, 1].every((near) => names[index + near] && !isOwnFrame(names[index + near]));
    let node = root;
    root.ms += ms;
    for (const frame of names.filter((_, index) => whole || !isInside(index))) {
      if (!node.children.has(frame)) node.children.set(frame, { name: frame, ms: 0, children: new Map(), parent: node });
      node = node.children.get(frame);
      node.ms += ms;
    }
  }
  return root;
}

function drawFlame(box, focus) {
  box.replaceChildren();
  let rows = 0;
  const draw = (node, left, width, depth) => {
    rows = Math.max(rows, depth + 1);
    const frame = html(isOwnFrame(node.name) ? ".own" : "", {
      tip: `${node.name}\n${millis(node.ms)} per step`,
      style: { left: `${left}%`, width: `${width}%`, top: `${depth * FLAME_ROW}px`, padding: width < 2 ? 0 : "" },
    }, width >= 2 && node.name);
    frame.onclick = () => drawFlame(box, node === focus ? node.parent ?? node : node);
    box.append(frame);
    for (const child of [...node.children.values()].sort((a, b) => b.ms - a.ms)) {
      const share = (child.ms / focus.ms) * 100;
      if (share > 0.15) draw(child, left, share, depth + 1);
      left += share;
    }
  };
  draw(focus, 0, 100, 0);
  box.style.height = `${rows * FLAME_ROW}px`;
}

function flameSection() {
  if (!charts.profiles.length) return null;
  const whole = html("input", { type: "checkbox" });
  const boxes = charts.profiles.map(() => html(".flame", { style: { marginTop: "14px" } }));
  whole.onchange = () => charts.profiles.forEach((profile, index) => drawFlame(boxes[index], flameTree(profile, whole.checked)));
  whole.onchange();
  return section("Flame graphs", "Width is time per step, and your own lines are orange. Click to zoom in, and the top row to zoom out.",
    html("label.soft", {}, whole, " Show every library frame"), boxes);
}
