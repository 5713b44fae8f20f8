// Saves a figure as SVG, or as a PNG of about 300 dots an inch. Either has the colours for white paper.

const svgMakers = new Map(); // of figures that are not SVG already

function element(name, properties = {}, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

function download(blob, name) {
  const href = URL.createObjectURL(blob);
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

async function asPng(svg) {
  const image = element("img", { src: URL.createObjectURL(svg) });
  await image.decode();
  const scale = Math.max(3.125, 1800 / image.width);
  const canvas = element("canvas", { width: image.width * scale, height: image.height * scale });
  const context = canvas.getContext("2d");
  context.fillStyle = "#fff";
  context.fillRect(0, 0, canvas.width, canvas.height);
  context.drawImage(image, 0, 0, canvas.width, canvas.height);
  URL.revokeObjectURL(image.src);
  return new Promise((resolve) => canvas.toBlob(resolve));
}

for (const button of document.querySelectorAll("[data-save]")) {
  button.onclick = async () => {
    const figure = button.closest("figure");
    const drawing = svgMakers.get(figure)?.() ?? figure.querySelector("svg");
    const svg = new Blob([new XMLSerializer().serializeToString(drawing)], { type: "image/svg+xml" });
    const name = `${figure.closest("main").dataset.name} ${figure.dataset.title}`;
    const file = `${name.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "-")}.${button.dataset.save}`;
    download(button.dataset.save === "png" ? await asPng(svg) : svg, file);
  };
}
