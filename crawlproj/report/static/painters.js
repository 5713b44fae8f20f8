// Two ways to paint a network: on a canvas for the screen, and as SVG for saving.

const FONT = "Helvetica, Arial, 'Liberation Sans', sans-serif";
// Okabe and Ito's colours, and two of Tol's. They repeat, so a group is also told by its place and its name.
const THEMES = {
  light: {
    paper: "#ffffff", ink: "#1c2128", muted: "#59636e",
    colours: ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#5a4fa8", "#999933"],
  },
  dark: {
    paper: "#14181d", ink: "#e6e9ed", muted: "#a0aab5",
    colours: ["#3f9fdc", "#e69f00", "#1fb88a", "#dd8cb9", "#9ad6f7", "#ee7733", "#9c92e6", "#d9cf4e"],
  },
};

// `path` takes points as [x, y, x, y, ...] and is filled if it has no width; each of `dots` is [x, y, radius].
function canvasPainter(context) {
  return {
    dots(dots, colour, opacity) {
      Object.assign(context, { fillStyle: colour, globalAlpha: opacity });
      for (const [x, y, radius] of dots) {
        if (radius < 1.3) {
          context.fillRect(x - radius * 0.9, y - radius * 0.9, radius * 1.8, radius * 1.8); // looks the same, and is quicker
        } else {
          context.beginPath();
          context.arc(x, y, radius, 0, 7);
          context.fill();
        }
      }
    },
    path(points, colour, opacity, width) {
      Object.assign(context, { strokeStyle: colour, fillStyle: colour, globalAlpha: opacity, lineWidth: width });
      context.beginPath();
      for (let i = 0; i < points.length; i += 2) context.lineTo(points[i], points[i + 1]);
      if (width) context.stroke();
      else context.fill();
    },
    text(text, x, y, size, weight, colour, halo) {
      Object.assign(context, { font: `${weight} ${size}px ${FONT}`, textAlign: "center", lineJoin: "round" });
      Object.assign(context, { strokeStyle: halo, fillStyle: colour, lineWidth: 4, globalAlpha: 0.92 });
      context.strokeText(text, x, y);
      context.globalAlpha = 1;
      context.fillText(text, x, y);
    },
  };
}

function svgPainter(width, height) {
  const add = (parent, name, attributes) => {
    const made = document.createElementNS("http://www.w3.org/2000/svg", name);
    for (const [key, value] of Object.entries(attributes)) {
      made.setAttribute(key, typeof value === "number" ? +value.toFixed(2) : value);
    }
    parent?.append(made);
    return made;
  };
  const svg = add(null, "svg", { width, height, viewBox: `0 0 ${width} ${height}`, "font-family": FONT });
  return {
    svg,
    dots(dots, fill, opacity) {
      const group = add(svg, "g", { fill, "fill-opacity": opacity });
      for (const [cx, cy, r] of dots) add(group, "circle", { cx, cy, r });
    },
    path(points, colour, opacity, width) {
      const paint = width ? { fill: "none", stroke: colour, "stroke-width": width } : { fill: colour };
      add(svg, "polyline", { points: points.map((value) => value.toFixed(1)).join(" "), opacity, ...paint });
    },
    text(text, x, y, size, weight, fill, stroke) {
      const place = { x, y, "font-size": size, "font-weight": weight, "text-anchor": "middle" };
      const halo = { stroke, fill: "none", "stroke-width": 4, "stroke-linejoin": "round", opacity: 0.92 };
      for (const paint of [halo, { fill }]) add(svg, "text", { ...place, ...paint }).textContent = text;
    },
  };
}
