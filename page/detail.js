// One problem: its algorithms, and how they compare.
import { bytes, copyButton, duration, html, percent, short, svg, toned } from "./dom.js";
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
  tip,
} from "./plot.js";
import { table } from "./table.js";

const MOST_ALGORITHMS = 14;

function roleOf(result, { id }) {
  return id === result.best ? "best" : id === result.default ? "default" : "other";
}

function timeAgainstWorkspace(result, timed) {
  // A logarithmic axis has no 0, so none stands a step before the least.
  const sizes = timed.map(({ workspace }) => workspace).filter(Boolean);
  const none = 4 ** (Math.floor(Math.log2(Math.min(...sizes, 2 ** 24)) / 2) - 1);
  const size = ({ workspace }) => workspace || none;
  const front = timed.filter((one, i) =>
    timed.slice(0, i).every((faster) => size(faster) > size(one)),
  );
  const across = {
    ...logScale([none, 4 * none, ...sizes], 4),
    format: (value) => (value <= 1.01 * none ? "none" : bytes(value)),
    title: "Workspace",
  };
  const up = { ...logScale(timed.map(({ us }) => us)), format: duration };
  const steps = (x, y) =>
    front.flatMap((one, i) => [
      [x(i ? size(front[i - 1]) : across.most), y(one.us)],
      [x(size(one)), y(one.us)],
    ]);
  return figure(
    "Time against workspace",
    [
      key("best", "best"),
      key("default", "default"),
      "The line is the Pareto front: the least time within each limit",
    ],
    plane(across, up, (x, y) => [
      polyline("good", steps(x, y)),
      ...timed
        .toReversed()
        .map((one) =>
          dot(
            roleOf(result, one),
            x(size(one)),
            y(one.us),
            `${one.id}: ${duration(one.us)}, ${bytes(one.workspace ?? 0)}`,
            { r: 4.5 },
          ),
        ),
    ]),
  );
}

function distributions(result, timed) {
  const shown = timed.filter(
    (one, i) => (i < MOST_ALGORITHMS && one.us < 3 * timed[0].us) || one.id === result.default,
  );
  const draw = (one, x, y) => [
    ...one.samples.map((us, i) =>
      dot(roleOf(result, one), x(us), y + ((i * 7) % 5) * 2 - 4, "", { r: 2, opacity: 0.55 }),
    ),
    ...one.rounds.map((us) =>
      polyline("", [
        [x(us), y - 7],
        [x(us), y + 7],
      ]),
    ),
  ];
  return figure(
    "Sample distributions",
    "Dots are quantiles of the samples, and dashes the medians of single processes",
    labelledRows(
      shown,
      ({ id }) => id,
      { ...logScale(shown.flatMap((one) => one.samples)), format: duration },
      draw,
    ),
  );
}

function errorAgainstAllowance(checked) {
  const shown = checked.toSorted((a, b) => b.used - a.used).slice(0, MOST_ALGORITHMS);
  const draw = (one, x, y) => [
    bar(
      one.status === "pass" ? "good" : "bad",
      x(0),
      x(Math.min(one.used, 1.2)),
      y,
      percent(one.used),
    ),
    polyline("", [
      [x(1), y - 9],
      [x(1), y + 10],
    ]),
  ];
  return figure(
    "Error against allowance",
    "The worst element or bias of any probe; past 100% it fails",
    labelledRows(shown, ({ id }) => id, { ...linearScale(0, 1.01), format: percent }, draw),
  );
}

function errorMap({ id, mismatch: { map, tensor, probe, where } }) {
  const [width, height] = [530 / map.rows[0].length, Math.min(220 / map.rows.length, 40)];
  const bottom = height * map.rows.length;
  const cells = map.rows.flatMap((row, i) =>
    [...row].map(
      (level, j) =>
        level > 0 &&
        svg("rect", {
          class: "mark bad",
          x: 30 + j * width,
          y: i * height,
          width,
          height,
          opacity: 0.35 + (0.65 * level) / 9,
        }),
    ),
  );
  const axes = (letters, first) =>
    [...letters].map((letter, i) => `${letter}: ${map.shape[first + i]}`).join(", then ");
  return figure(
    `Where the errors of ${id} lie`,
    `${tensor} on the ${probe} probe${where ? `: ${where}` : ""}`,
    svg(
      "svg",
      {
        viewBox: `0 0 570 ${bottom + 20}`,
        role: "img",
        class: "map",
        "shape-rendering": "crispEdges",
      },
      tip("Stronger cells hold more errors"),
      svg("rect", { class: "grid", fill: "none", x: 30, y: 0.5, width: 530, height: bottom }),
      cells,
      svg(
        "text",
        { x: 295, y: bottom + 15, "text-anchor": "middle" },
        axes(map.column_axes, map.row_axes.length),
      ),
      svg(
        "text",
        { transform: `translate(20 ${bottom / 2}) rotate(-90)`, "text-anchor": "middle" },
        axes(map.row_axes, 0),
      ),
    ),
  );
}

function algorithmTable(result) {
  const remark = (one) =>
    [
      one.id === result.best && "best",
      one.id === result.default && "default",
      one.known && `known failure: ${one.known}`,
      one.reason,
      one.caveat,
    ]
      .filter(Boolean)
      .join("; ");
  return table("algorithms", result.algorithms, [
    { title: "Algorithm", value: (one) => one.id, style: "code wide" },
    { title: "Status", value: (one) => one.status, show: toned, style: "word" },
    { title: "Median", value: (one) => one.us, show: duration, style: "number" },
    {
      title: "Against best",
      value: (one) => one.us && one.us / result.fastest.us,
      show: (ratio) => `${ratio.toFixed(2)}x`,
      style: "number",
    },
    { title: "Workspace", value: (one) => one.workspace, show: bytes, style: "number" },
    { title: "Allowance used", value: (one) => one.used, show: percent, style: "number" },
    { title: "Remarks", value: remark, style: "wide" },
    { title: "", value: (one) => one.rerun, show: copyButton },
  ]);
}

export function detail(result) {
  const timed = result.algorithms.filter(({ us }) => us);
  const checked = result.algorithms.filter(({ used }) => used !== undefined);
  const note = (text) => html("p", { class: "faint" }, text);
  return [
    html(
      "h2",
      {},
      result.problem,
      " ",
      html(
        "span",
        { class: "faint" },
        [result.name, result.source, `${short(result.flops / 1e9)} GFLOP`, bytes(result.bytes)]
          .filter(Boolean)
          .join(" · "),
      ),
    ),
    result.error && html("p", { class: "doubt" }, result.error),
    html(
      "div",
      { class: "charts" },
      result.algorithms
        .filter(({ mismatch }) => mismatch?.map?.rows.length)
        .slice(0, 4)
        .map(errorMap),
      timed.length > 0 && [timeAgainstWorkspace(result, timed), distributions(result, timed)],
      checked.length > 0 && errorAgainstAllowance(checked),
    ),
    algorithmTable(result),
    result.left_out > 0 &&
      note(`${result.left_out} slower algorithms are only in the JSON report.`),
    ...Object.entries(result.untried).map(([reason, count]) => note(`${count} ${reason}`)),
  ].filter(Boolean);
}
