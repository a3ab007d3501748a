// Flame graphs, with callers above what they call. A click fills the width with a frame.

const FLAME_ROW = 20;
const NARROWEST_FLAME = 0.002;

/** `column` is the position of the time in each path. */
function flameTree({ frames, paths }, column) {
  const root = { name: "all", title: "all", time: 0, children: new Map() };
  for (const path of paths.filter((candidate) => candidate[column] > 0)) {
    let node = root;
    root.time += path[column];
    for (const frame of path[2]) {
      const [name, title] = frames[frame];
      if (!node.children.has(frame)) node.children.set(frame, { name, title, time: 0, children: new Map(), parent: node });
      node = node.children.get(frame);
      node.time += path[column];
    }
  }
  return root;
}

/** Null if there is no time to show. */
function flameGraph(stacks, column, id) {
  const root = flameTree(stacks, column);
  if (root.time === 0) return null;
  const view = html("div", { id, class: "flames" });

  function show(focus) {
    const boxes = [];
    const add = (node, depth, left, width) => boxes.push(html("button", {
      class: node.children.size === 0 && "leaf",
      style: `top: ${FLAME_ROW * depth}px; left: ${100 * left}%; width: ${100 * width}%`,
      onclick: () => show(node),
      onpointermove: (event) => tooltip.show(event, node.title,
        [["time", formatTime(node.time)], ["share", formatValue(node.time / root.time, "fraction")]]),
      onpointerleave: () => tooltip.hide(),
    }, node.name));

    const callers = [];
    for (let node = focus.parent; node; node = node.parent) callers.unshift(node);
    callers.forEach((node, depth) => add(node, depth, 0, 1));
    let deepest = 0;
    const place = (node, depth, left) => {
      if (node.time < NARROWEST_FLAME * focus.time) return;
      add(node, depth, left, node.time / focus.time);
      deepest = Math.max(deepest, depth);
      for (const child of [...node.children.values()].sort((a, b) => b.time - a.time)) {
        place(child, depth + 1, left);
        left += child.time / focus.time;
      }
    };
    place(focus, callers.length, 0);
    tooltip.hide();
    view.replaceChildren(...boxes);
    view.style.height = `${FLAME_ROW * (deepest + 1)}px`;
  }

  show(root);
  return view;
}
