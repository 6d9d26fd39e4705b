// Charts over all problems. Each gets the timed results, and open(result) for a click.
import { duration, short, svg } from "./dom.js";
import {
  bar,
  dot,
  figure,
  key,
  labelledRows,
  linearScale,
  logScale,
  plane,
  polyline,
} from "./plot.js";

const MOST_ROWS = 14;
const MOST_DOTS = 3000;

export function problemLabel(result) {
  return [result.name || result.problem, result.name && result.variant, result.source]
    .filter(Boolean)
    .join(" ");
}

function leading(items, weight) {
  return items.toSorted((a, b) => weight(b) - weight(a)).slice(0, MOST_ROWS);
}

function among(shown, all) {
  return shown.length < all.length ? `; the top ${shown.length} of ${all.length}` : "";
}

export function timePerLayer(results, open) {
  const weighted = (result, algorithm = result.fastest) => algorithm.us * result.count;
  const total = results.reduce((sum, result) => sum + weighted(result), 0);
  const shown = leading(results, weighted);
  const longest = (result) => weighted(result, result.usual ?? result.fastest);
  const draw = (result, x, y) => [
    bar("default", x(0), x(longest(result)), y, `Default: ${duration(longest(result))}`),
    bar(
      "best",
      x(0),
      x(weighted(result)),
      y,
      `${duration(weighted(result))}, ${short((100 * weighted(result)) / total)}% of all`,
    ),
  ];
  return figure(
    "Time per layer",
    [
      key("best", "best"),
      key("default", "default"),
      `Weighted by count, ${duration(total)} in all${among(shown, results)}`,
    ],
    labelledRows(
      shown,
      problemLabel,
      { ...linearScale(0, Math.max(...shown.map(longest))), format: duration },
      draw,
      open,
    ),
  );
}

export function defaultAgainstBest(all, open) {
  const results = all.filter((result) => result.usual);
  if (!results.length) return null;
  const ratio = (result) => result.usual.us / result.fastest.us;
  const sum = (which) =>
    results.reduce((total, result) => total + result[which].us * result.count, 0);
  const shown = leading(results, ratio);
  const draw = (result, x, y) =>
    bar(
      "default",
      x(1),
      x(ratio(result)),
      y,
      `${short(ratio(result))}x: ${result.default} against ${result.best}`,
    );
  return figure(
    "Default against best",
    `The library's own choice takes ${short(sum("usual") / sum("fastest"))} times as long in all${among(shown, results)}`,
    labelledRows(
      shown,
      problemLabel,
      { ...linearScale(1, Math.max(ratio(shown[0]), 1.1)), format: (value) => `${short(value)}x` },
      draw,
      open,
    ),
  );
}

export function roofline(all, peaks, open) {
  const results = all.filter((_, i) => i % Math.ceil(all.length / MOST_DOTS) === 0);
  const intensity = (result) => result.flops / result.bytes;
  const rate = (result) => result.flops / result.fastest.us / 1e3;
  const roofs = Object.entries(peaks)
    .flatMap(([source, { gflop_per_s, copy_gb_per_s }]) => {
      const flat = Object.entries(gflop_per_s).map(([type, top]) => ({
        text: `${source} ${type}: ${short(top)} GFLOP/s`,
        top,
        slope: copy_gb_per_s,
      }));
      return flat.length || !copy_gb_per_s ? flat : [{ top: Infinity, slope: copy_gb_per_s }];
    })
    .slice(0, 6);
  const ridges = roofs.map(({ top, slope }) => top / slope).filter(Number.isFinite);
  const across = logScale([
    ...results.map(intensity),
    ...ridges.flatMap((ridge) => [ridge / 10, ridge * 3]),
  ]);
  const height = ({ top, slope = Infinity }, at) => Math.min(top, slope * at);
  const up = logScale([
    ...results.map(rate),
    ...roofs.flatMap((roof) => [height(roof, across.least), 1.2 * height(roof, across.most)]),
  ]);
  const drawRoof = (roof, x, y) => [
    polyline(
      "other",
      [across.least, Math.min(roof.top / roof.slope || across.least, across.most), across.most].map(
        (at) => [x(at), y(height(roof, at))],
      ),
    ),
    roof.text &&
      svg(
        "text",
        {
          x: x(roof.top / roof.slope || across.most) - 6,
          y: y(roof.top) - 2,
          "text-anchor": "end",
        },
        roof.text,
      ),
  ];
  const copy = roofs.find(({ slope }) => slope)?.slope;
  const explanation = roofs.length
    ? `Roofs: a large matmul${copy ? ` and a copy at ${short(copy)} GB/s` : ""}, as measured. Cached data and Winograd can exceed them`
    : "This report has no measured peaks";
  return figure(
    "Roofline",
    explanation,
    plane(
      { ...across, format: short, title: "Operations per byte" },
      { ...up, format: short, title: "GFLOP/s of the best" },
      (x, y) => [
        ...roofs.flatMap((roof) => drawRoof(roof, x, y)),
        ...results.map((result) =>
          dot(
            "best target",
            x(intensity(result)),
            y(rate(result)),
            `${problemLabel(result)}: ${short(rate(result))} GFLOP/s`,
            { opacity: 0.75, click: () => open(result) },
          ),
        ),
      ],
    ),
  );
}

export function timeChanges(all, threshold, tone, open) {
  const changes = all.filter(({ time }) => time);
  if (!changes.length) return null;
  const shown = leading(changes, ({ time }) => Math.abs(Math.log(time.ratio))).sort(
    (a, b) => b.time.ratio - a.time.ratio,
  );
  const ends = [
    1 - threshold,
    1 + threshold,
    ...shown.flatMap(({ time }) => [time.low, Math.min(time.high, 2 * time.ratio)]),
  ].map((ratio) => 100 * (ratio - 1));
  const draw = ({ time, effect, detail }, x, y) => {
    const at = (ratio) => x(100 * (ratio - 1));
    const style = tone(effect) || "other";
    return [
      polyline("bad", [
        [at(1 + threshold), y - 7],
        [at(1 + threshold), y + 7],
      ]),
      polyline(style, [
        [at(time.low), y],
        [at(Math.min(time.high, 2 * time.ratio)), y],
      ]),
      dot(style, at(time.ratio), y, detail),
    ];
  };
  return figure(
    "Change against the baseline",
    `With 90% intervals; the dashes are the threshold${among(shown, changes)}`,
    labelledRows(
      shown,
      (change) => `${change.name || change.problem} (${change.time.role.split(" ")[0]})`,
      {
        ...linearScale(Math.min(...ends), Math.max(...ends)),
        format: (value) => `${value > 0 ? "+" : ""}${short(value)}%`,
      },
      draw,
      open,
    ),
  );
}
