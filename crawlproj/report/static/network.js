// A network that can be moved, zoomed, searched and saved. Its data comes from report/networks.py.

const darkScreen = matchMedia("screen and (prefers-color-scheme: dark)");
const SLOW_MS = 12; // if painting takes longer, a gesture moves the last picture, and painting waits for a pause
const MANY = 5000; // nodes; a browser may paint later than it is told to, so this many always count as slow
const LEGEND = 12;

class Network {
  constructor(figure, data) {
    Object.assign(this, data, { figure, outside: new Set(data.outside), found: null, chosen: -1, cost: 0, pointers: new Map() });
    [this.canvas, this.tip] = figure.querySelector(".stage").children;
    this.context = this.canvas.getContext("2d");
    this.all = this.names.map((_, node) => node);
    this.members = this.labels.map(() => []);
    for (const node of this.all) this.members[this.groups[node]].push(node);
    this.boxes = this.members.map((nodes) => this.box(nodes));
    this.hues = this.chooseHues();
    this.captions = shortNames(data);
    // The landmark of each group is named before any other node.
    const landmarks = this.members.filter((nodes) => nodes.length).map((nodes) => nodes[0]);
    this.namingOrder = this.directed ? this.all : [...new Set([...landmarks, ...this.all])];
    this.finder = new Finder(figure, data);
    this.listen();
    svgMakers.set(figure, () => {
      const painter = svgPainter(this.width, this.height);
      this.paint(painter, THEMES.light);
      return painter.svg;
    });
  }

  get theme() {
    return darkScreen.matches ? THEMES.dark : THEMES.light;
  }

  // There are more groups than colours, so each further group gets the colour whose nearest use is farthest away.
  chooseHues() {
    const [hues, colours] = [[], THEMES.light.colours.length];
    const middles = this.boxes.map(({ left, right, top, bottom }) => [(left + right) / 2, (top + bottom) / 2]);
    for (const [group, [x, y]] of middles.entries()) {
      const gaps = Array(colours).fill(Infinity);
      hues.forEach((hue, other) => (gaps[hue] = Math.min(gaps[hue], Math.hypot(x - middles[other][0], y - middles[other][1]))));
      hues.push(group < colours ? group : Math.max(0, gaps.indexOf(Math.max(...gaps))));
    }
    return hues;
  }

  box(nodes) {
    const box = { left: Infinity, right: -Infinity, top: Infinity, bottom: -Infinity };
    for (const node of nodes) {
      [box.left, box.right] = [Math.min(box.left, this.x[node]), Math.max(box.right, this.x[node])];
      [box.top, box.bottom] = [Math.min(box.top, this.y[node]), Math.max(box.bottom, this.y[node])];
    }
    return box;
  }

  viewOf(nodes, most = Infinity) {
    const { left, right, top, bottom } = this.box(nodes);
    const [across, down] = this.directed ? [Math.min(220, this.width * 0.35), 110] : [Math.min(70, this.width * 0.1), 70];
    const k = Math.min(most, (this.width - across) / (right - left || 1), (this.height - down) / (bottom - top || 1));
    return { k, x: (this.width - k * (left + right)) / 2, y: (this.height - k * (top + bottom)) / 2 };
  }

  resize() {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    if (!width || (width === this.width && height === this.height)) return;
    // A zoomed view keeps its zoom and its middle.
    const { k, x, y } = this.view ?? {};
    const [zoom, middle] = [k / this.home?.k, [(this.width / 2 - x) / k, (this.height / 2 - y) / k]];
    if (height > width !== Boolean(this.upright)) {
      [this.x, this.y, this.upright] = [this.y, this.x, height > width];
      this.boxes = this.members.map((nodes) => this.box(nodes));
      middle.reverse();
    }
    Object.assign(this, { width, height });
    Object.assign(this.canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    this.view = this.home = this.viewOf(this.all);
    const scale = zoom * this.home.k;
    if (zoom > 1) this.view = { k: scale, x: width / 2 - middle[0] * scale, y: height / 2 - middle[1] * scale };
    this.draw();
  }

  place(node) {
    return [this.x[node] * this.view.k + this.view.x, this.y[node] * this.view.k + this.view.y];
  }

  radius(node) {
    const room = Math.sqrt((this.width * this.height) / this.all.length);
    if (this.directed) return 3 + this.sizes[node] * Math.min(22, room / 4);
    const least = Math.min(3, 0.1 * room * (this.view.k / this.home.k) ** 0.6);
    return Math.max(0.9, least) + this.sizes[node] ** 1.6 * Math.min(8, 4 + 2 * least);
  }

  inSight([x, y]) {
    return x > -20 && y > -20 && x < this.width + 20 && y < this.height + 20;
  }

  paint(painter, theme) {
    const colour = (group) => theme.colours[this.hues[group]];
    for (const [a, b, strength] of this.edges) {
      const [from, to] = [this.place(a), this.place(b)];
      const own = a === this.chosen || b === this.chosen;
      if (!this.inSight(from) && !this.inSight(to)) continue;
      if (this.directed) {
        const opacity = own ? 0.9 : this.chosen < 0 ? 0.22 + 0.4 * strength ** 2 : 0.08;
        this.arrow(painter, from, to, this.radius(b), theme.muted, opacity, 0.5 + 2.5 * strength ** 2);
      } else if (own) {
        painter.path([...from, ...to], theme.ink, 0.7, 1);
      } else if (!this.found) {
        const within = this.groups[a] === this.groups[b];
        const opacity = (this.edges.length > 2000 ? 0.16 : 0.4) * (within ? 1 : 0.6);
        painter.path([...from, ...to], within ? colour(this.groups[a]) : theme.muted, opacity, 0.7);
      }
    }
    const dots = (nodes, extra) =>
      nodes.map((node) => [...this.place(node), this.radius(node) + extra]).filter((dot) => this.inSight(dot));
    this.members.forEach((nodes, group) => {
      painter.dots(dots(nodes, 0), colour(group), this.found ? 0.15 : this.directed ? 1 : 0.85);
    });
    for (const node of this.found?.slice(0, 3000) ?? []) painter.dots(dots([node], 1), colour(this.groups[node]), 1);
    if (this.chosen >= 0) {
      painter.dots(dots([this.chosen], 3), theme.ink, 1);
      painter.dots(dots([this.chosen], 1), colour(this.groups[this.chosen]), 1);
    }
    const holes = [...this.outside].map((node) => [...this.place(node), this.radius(node) - Math.min(2, this.radius(node) * 0.4)]);
    painter.dots(holes.filter((hole) => this.inSight(hole)), theme.paper, 1);
    this.name(painter, theme);
  }

  // An arrow keeps to its right, so that the one in the other direction can be seen beside it.
  arrow(painter, [x0, y0], [x1, y1], gap, colour, opacity, width) {
    const length = Math.hypot(x1 - x0, y1 - y0) || 1;
    const [dx, dy, head] = [(x1 - x0) / length, (y1 - y0) / length, 5 + 2 * width];
    const at = (back, aside) => [x1 - dx * back - dy * (aside + 3), y1 - dy * back + dx * (aside + 3)];
    painter.path([...at(length, 0), ...at(gap + 2 + head, 0)], colour, opacity, width);
    painter.path([...at(gap + 2, 0), ...at(gap + 2 + head, head / 3), ...at(gap + 2 + head, -head / 3)], colour, opacity, 0);
  }

  // Names the groups and then the weightiest nodes in sight, wherever a name covers no other.
  name(painter, theme) {
    const taken = [];
    const write = (text, middle, y, size, weight) => {
      this.context.font = `${weight} ${size}px ${FONT}`;
      const half = this.context.measureText(text).width / 2 + 4;
      const x = Math.max(half, Math.min(this.width - half, middle));
      if (middle < 0 || middle > this.width || y < size || y > this.height - 3) return false;
      if (taken.some((other) => Math.abs(other.x - x) < other.half + half && Math.abs(other.y - y) < 16)) return false;
      painter.text(text, x, y, size, weight, theme.ink, theme.paper);
      return taken.push({ x, y, half });
    };
    if (this.chosen >= 0) {
      const [[across, down], gap] = [this.place(this.chosen), this.radius(this.chosen)];
      [gap + 16, -gap - 8].some((offset) => write(this.captions[this.chosen], across, down + offset, 12, 700));
    }
    const { k, x, y } = this.view;
    const zoomed = k > 1.5 * this.home.k;
    const wide = (group) => (this.boxes[group].right - this.boxes[group].left) * k > (this.labels.length > 20 ? 42 : 20);
    if (!this.directed && !this.found) {
      this.boxes.forEach(({ left, right, top, bottom }, group) => {
        const put = (height) => write(this.labels[group], (k * (left + right)) / 2 + x, height, this.width < 500 ? 11 : 13, 700);
        if (wide(group) && !put(k * top + y - 9) && this.labels.length <= 20) put(k * bottom + y + 17);
      });
    }
    let room = this.directed ? 100 : taken.length + (this.width * this.height) / (zoomed || this.found ? 14_000 : 45_000);
    const named = this.labels.map(() => 0);
    for (const node of this.found ?? this.namingOrder) {
      const [point, group] = [this.place(node), this.groups[node]];
      if (node === this.chosen || !this.inSight(point)) continue;
      if (!this.directed && !this.found && !zoomed && (!wide(group) || named[group]++ > 2)) continue;
      if (!zoomed && !this.found && !this.directed && this.labels[group].endsWith(` ${this.captions[node]}`)) continue;
      room -= 0.1;
      const put = (offset) => write(this.captions[node], point[0], point[1] + offset, this.directed ? 12 : 11, 400);
      if (!put(this.radius(node) + 12) && this.directed) put(-this.radius(node) - 5);
      if (taken.length >= room) break;
    }
  }

  clear() {
    this.context.setTransform(this.canvas.width / this.width, 0, 0, this.canvas.height / this.height, 0, 0);
    this.context.globalAlpha = 1;
    this.context.fillStyle = this.theme.paper;
    this.context.fillRect(0, 0, this.width, this.height);
  }

  draw() {
    clearTimeout(this.pause);
    const began = performance.now();
    this.clear();
    this.paint(canvasPainter(this.context), this.theme);
    this.picture ??= element("canvas");
    Object.assign(this.picture, { width: this.canvas.width, height: this.canvas.height, view: this.view });
    this.picture.getContext("2d").drawImage(this.canvas, 0, 0);
    this.cost = performance.now() - began;
    this.canvas.classList.toggle("zoomed", this.view.k > this.home.k * 1.01);
    this.figure.dataset.zoom = (this.view.k / this.home.k).toFixed(2);
    this.describe(this.chosen);
  }

  move(view) {
    this.view = view;
    this.tip.hidden = true;
    this.frame ??= requestAnimationFrame(() => {
      this.frame = null;
      if (this.cost < SLOW_MS && this.all.length < MANY) return this.draw();
      const [then, now] = [this.picture.view, this.view];
      const scale = now.k / then.k;
      this.clear();
      this.context.drawImage(this.picture, now.x - then.x * scale, now.y - then.y * scale, this.width * scale, this.height * scale);
      clearTimeout(this.pause);
      this.pause = setTimeout(() => this.draw(), 150);
    });
  }

  zoom(factor, x = this.width / 2, y = this.height / 2) {
    const k = Math.min(this.home.k * 300, this.view.k * factor);
    const scale = k / this.view.k;
    this.move(k <= this.home.k ? this.home : { k, x: x - (x - this.view.x) * scale, y: y - (y - this.view.y) * scale });
  }

  pan(dx, dy) {
    this.move({ k: this.view.k, x: this.view.x + dx, y: this.view.y + dy });
  }

  nodeAt(x, y) {
    const { k, x: left, y: top } = this.view;
    let [nearest, least] = [-1, Infinity];
    for (const node of this.all) {
      const square = (this.x[node] * k + left - x) ** 2 + (this.y[node] * k + top - y) ** 2;
      if (square < least) [nearest, least] = [node, square];
    }
    return Math.sqrt(least) < this.radius(nearest) + 10 ? nearest : -1;
  }

  describe(node) {
    this.tip.hidden = node < 0 || !this.inSight(this.place(node));
    if (this.tip.hidden) return;
    const [name, [x, y]] = [this.names[node], this.place(node)];
    const isLink = /^https?:\/\//i.test(name) && !name.endsWith("…") && !this.unfit?.[node];
    const mark = this.unfit?.[node] ?? (this.outside.has(node) && "outside the crawl");
    this.tip.replaceChildren(
      element("b", {}, this.titles[node]),
      isLink ? element("a", { href: name, rel: "noreferrer" }, name) : element("span", {}, name),
      element("small", {}, [!this.directed && this.labels[this.groups[node]], this.facts[node], mark].filter(Boolean).join(" · ")),
    );
    this.tip.classList.toggle("pinned", node === this.chosen);
    const [{ offsetWidth, offsetHeight }, gap] = [this.tip, this.radius(node) + 8];
    this.tip.style.left = `${Math.max(4, Math.min(this.width - offsetWidth - 4, x - offsetWidth / 2))}px`;
    this.tip.style.top = `${y - gap > offsetHeight ? y - gap - offsetHeight : y + gap}px`;
  }

  find(query) {
    const found = this.finder.find(query);
    this.found = found.length ? found : null;
    this.chosen = this.found?.length === 1 ? this.found[0] : -1;
    this.show(this.found);
  }

  show(nodes) {
    const view = nodes?.length ? this.viewOf(nodes, this.home.k * (this.all.length > 2000 ? 12 : 3)) : this.home;
    this.view = view.k > this.home.k ? view : this.home;
    this.draw();
  }

  drag(event) {
    const [before, now] = [this.pointers.get(event.pointerId), [event.offsetX, event.offsetY]];
    const other = [...this.pointers.values()].find((point) => point !== before);
    const apart = (point) => Math.hypot(point[0] - other[0], point[1] - other[1]) || 1;
    this.pointers.set(event.pointerId, now);
    this.dragged += Math.hypot(now[0] - before[0], now[1] - before[1]);
    if (other) this.zoom(apart(now) / apart(before), ...other);
    else this.pan(now[0] - before[0], now[1] - before[1]);
  }

  fillLegend() {
    const entries = this.labels.slice(0, this.directed ? this.theme.colours.length : LEGEND).map((label, group) => {
      const swatch = element("i");
      swatch.style.background = this.theme.colours[this.hues[group]];
      const onclick = () => {
        this.find((this.figure.querySelector("input").value = ""));
        this.show(this.members[group]);
      };
      return element("button", { onclick }, swatch, label);
    });
    this.figure.querySelector(".legend").replaceChildren(...(entries.length > 1 ? entries : []));
  }

  listen() {
    const { canvas, figure } = this;
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      this.pointers.set(event.pointerId, [event.offsetX, event.offsetY]);
      this.dragged = 0;
    };
    canvas.onpointermove = (event) => {
      if (this.pointers.has(event.pointerId)) this.drag(event);
      else if (this.chosen < 0) this.describe(this.nodeAt(event.offsetX, event.offsetY));
    };
    canvas.onpointerup = canvas.onpointercancel = (event) => this.pointers.delete(event.pointerId);
    canvas.onpointerleave = () => this.describe(this.chosen);
    canvas.onclick = (event) => {
      if (this.dragged > 5) return;
      this.chosen = this.nodeAt(event.offsetX, event.offsetY);
      this.draw();
    };
    canvas.ondblclick = (event) => this.zoom(event.shiftKey ? 0.5 : 2, event.offsetX, event.offsetY);
    // The wheel scrolls the page past the figure, unless the reader has clicked into it.
    canvas.onwheel = (event) => {
      if (!event.ctrlKey && !event.metaKey && document.activeElement !== canvas) return;
      event.preventDefault();
      const steps = Math.max(-50, Math.min(50, event.deltaY * (event.deltaMode ? 16 : 1)));
      this.zoom(Math.exp(-steps / 120), event.offsetX, event.offsetY);
    };
    canvas.onkeydown = (event) => {
      const step = { ArrowLeft: [60, 0], ArrowRight: [-60, 0], ArrowUp: [0, 60], ArrowDown: [0, -60] }[event.key];
      const factor = { "+": 1.5, "=": 1.5, "-": 1 / 1.5, 0: 0 }[event.key];
      if (event.ctrlKey || event.metaKey || (!step && factor === undefined)) return;
      event.preventDefault();
      if (step) this.pan(...step);
      else this.zoom(factor);
    };
    const input = figure.querySelector("input");
    input.oninput = () => this.find(input.value);
    input.onkeydown = (event) => {
      if (event.key !== "Enter" || !this.found?.length) return;
      this.chosen = this.found[(this.found.indexOf(this.chosen) + 1) % this.found.length];
      this.show([this.chosen]);
    };
    for (const button of figure.querySelectorAll("button[data-zoom]")) {
      button.onclick = () => (+button.dataset.zoom ? this.zoom(+button.dataset.zoom) : this.find((input.value = "")));
    }
    darkScreen.addEventListener("change", () => {
      this.fillLegend();
      this.draw();
    });
    this.fillLegend();
    this.resize();
    new ResizeObserver(() => this.resize()).observe(canvas);
  }
}

for (const figure of document.querySelectorAll(".network")) {
  const bytes = Uint8Array.from(atob(figure.querySelector("script").textContent), (letter) => letter.charCodeAt(0));
  const text = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  new Response(text).json().then((data) => new Network(figure, data));
}
