// Axes, and the two kinds of chart that the page has: points on a plane, and labelled rows.
import { html, svg } from "./dom.js";

const WIDTH = 570;
const ROW = 19;

// A scale has at(value) from 0 to 1, and ticks.
export function linearScale(least, most) {
  const rough = (most - least || 1) / 5;
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 5, 10].find((factor) => factor * unit >= rough);
  const [first, last] = [
    Math.floor(least / step),
    Math.max(Math.ceil(most / step), Math.floor(least / step) + 1),
  ];
  return {
    at: (value) => (value / step - first) / (last - first),
    ticks: Array.from({ length: last - first + 1 }, (_, i) => (first + i) * step),
  };
}

export function logScale(values, base = 10) {
  const least = values.reduce((a, b) => Math.min(a, b)) / 1.15;
  const most = values.reduce((a, b) => Math.max(a, b)) * 1.15;
  const decades = Math.log(most / least) / Math.log(base);
  let ticks = linearScale(least, most).ticks;
  if (most / least > 4 || base !== 10) {
    const factors = decades < 2.5 && base === 10 ? [1, 2, 5] : [1];
    const stride = Math.ceil(decades / 6);
    const first = (factors.length > 1 ? Math.floor : Math.ceil)(Math.log(least) / Math.log(base));
    ticks = Array.from({ length: 9 }, (_, i) =>
      factors.map((factor) => factor * base ** (first + i * stride)),
    ).flat();
  }
  return {
    least,
    most,
    at: (value) => Math.log(value / least) / Math.log(most / least),
    ticks: ticks.filter((tick) => tick >= least && tick <= most),
  };
}

export function figure(title, explanation, ...content) {
  return html(
    "figure",
    {},
    html("figcaption", {}, title, html("div", { class: "faint" }, explanation)),
    content,
  );
}

export function key(style, text) {
  return html("span", { class: style }, `● ${text} `);
}

export function tip(text) {
  return svg("title", {}, text);
}

function label(x, y, anchor, text) {
  return svg("text", { x, y, "text-anchor": anchor }, text);
}

function bottomAxis({ ticks, format, title }, x, bottom) {
  return [
    ...ticks.flatMap((tick) => [
      svg("line", { class: "grid", x1: x(tick), x2: x(tick), y1: 6, y2: bottom }),
      label(x(tick), bottom + 14, "middle", format(tick)),
    ]),
    title && label(WIDTH / 2, bottom + 30, "middle", title),
  ];
}

// Each axis is a scale with a format and a title. draw(x, y) returns the marks.
export function plane(across, up, draw) {
  const x = (value) => 70 + across.at(value) * (WIDTH - 95);
  const y = (value) => 256 - up.at(value) * 250;
  return svg(
    "svg",
    { viewBox: `0 0 ${WIDTH} 292`, role: "img" },
    bottomAxis(across, x, 256),
    up.ticks.flatMap((tick) => [
      svg("line", { class: "grid", x1: 70, x2: WIDTH - 25, y1: y(tick), y2: y(tick) }),
      label(64, y(tick) + 4, "end", up.format(tick)),
    ]),
    up.title &&
      svg(
        "text",
        { transform: "translate(11 130) rotate(-90)", "text-anchor": "middle" },
        up.title,
      ),
    draw(x, y),
  );
}

// draw(item, x, y) returns the marks of one row, and open(item) answers a click on it.
export function labelledRows(items, name, across, draw, open) {
  const bottom = items.length * ROW + 8;
  const left = 20 + 6.8 * Math.min(Math.max(...items.map((item) => name(item).length)), 36);
  const x = (value) => left + across.at(value) * (WIDTH - 30 - left);
  const clipped = (text) => (text.length > 36 ? `${text.slice(0, 23)}…${text.slice(-12)}` : text);
  const row = (item, i) =>
    svg(
      "g",
      open ? { class: "target", click: () => open(item) } : {},
      tip(name(item)),
      label(left - 7, i * ROW + 20, "end", clipped(name(item))),
      draw(item, x, i * ROW + 16),
    );
  return svg(
    "svg",
    { viewBox: `0 0 ${WIDTH} ${bottom + 20}`, role: "img" },
    bottomAxis(across, x, bottom),
    items.map(row),
  );
}

export function bar(style, from, to, y, text) {
  return svg(
    "rect",
    {
      class: `mark ${style}`,
      x: Math.min(from, to),
      y: y - 6,
      width: Math.max(Math.abs(to - from), 1),
      height: 12,
    },
    text && tip(text),
  );
}

export function dot(style, cx, cy, text, more = {}) {
  return svg("circle", { class: `mark ${style}`, cx, cy, r: 3.5, ...more }, text && tip(text));
}

export function polyline(style, points) {
  return svg("polyline", { class: `line ${style}`, points: points.join(" ") });
}
