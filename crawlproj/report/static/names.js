// The names of a network's nodes: short ones to draw, and Find, which also says why something is not drawn.

const MOST_ABSENT = 4;

// A title's site name ("Optics — Physics 2.1 manual") would fill the map, so an end that many titles share is cut.
function shortNames({ names, titles, labels, directed }) {
  const parts = titles.map((title) => title.split(/ [-–—|·] /));
  const ends = new Map();
  for (const part of parts) if (part.length > 1) ends.set(part.at(-1), (ends.get(part.at(-1)) ?? 0) + 1);
  return names.map((_, node) => {
    const title = ends.get(parts[node].at(-1)) > 3 && parts[node].length > 1 ? parts[node][0] : titles[node];
    const name = names[node].replace(/^https?:\/\//, "");
    // Where all hosts are in one domain, their own labels say enough.
    const own = directed && labels.length === 1 ? name.replace(`.${labels[0]}`, "") : name;
    const letters = [...((!directed && title) || own)];
    return letters.length > 34 ? `${letters.slice(0, 33).join("")}…` : letters.join("");
  });
}

class Finder {
  constructor(figure, { names, titles, absent = [], reasons, lacking }) {
    Object.assign(this, { names, titles, absent, reasons, lacking });
    [this.output, this.note] = [figure.querySelector("output"), figure.querySelector(".absent")];
  }

  // Returns the nodes that have every word of the query.
  find(query) {
    const words = query.toLowerCase().split(/\s+/).filter(Boolean);
    const matches = (name, title) => {
      const text = `${name} ${title}`.toLowerCase();
      return words.length > 0 && words.every((word) => text.includes(word));
    };
    const found = [...this.names.keys()].filter((node) => matches(this.names[node], this.titles[node]));
    const absent = this.absent.filter(([name, title]) => matches(name, title));
    const amount = (list) => list.length.toLocaleString("en");
    this.output.value = words.length ? `${amount(found)} found${absent.length ? `, ${amount(absent)} not on the map` : ""}` : "";
    // A whole URL or title asks for that page, though longer ones that are drawn may match too.
    const plain = (text) => text.trim().toLowerCase().replace(/^https?:\/\//, "");
    const exact = absent.filter(([name, title]) => [name, title].map(plain).includes(plain(query)));
    const lines = (exact.length || found.length ? exact : absent).slice(0, MOST_ABSENT).map(([name, title, reason]) =>
      element("p", {}, element("b", {}, title || name), ` is not on the map. ${this.reasons[reason]}`, element("small", {}, title && name)),
    );
    if (words.length && !found.length && !absent.length) lines.push(element("p", {}, this.lacking));
    this.note.replaceChildren(...lines);
    this.note.hidden = !lines.length;
    return found;
  }
}
