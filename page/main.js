// The page from top to bottom: the verdict, what needs attention, all problems, and one of them.
import { detail } from "./detail.js";
import { copyButton, duration, html, short, tone, toned } from "./dom.js";
import { defaultAgainstBest, roofline, timeChanges, timePerLayer } from "./overview.js";
import { table } from "./table.js";

const report = JSON.parse(document.getElementById("data").textContent);
for (const result of report.results) {
  const timedAs = (id) => result.algorithms.find((one) => one.id === id && one.us);
  result.fastest = timedAs(result.best);
  result.usual = timedAs(result.default);
}
if (report.threshold) {
  // The gravest change of each problem comes first, and so is set last.
  const effects = new Map(
    report.changes.toReversed().map(({ problem, effect }) => [problem, effect]),
  );
  for (const result of report.results) {
    const effect = effects.get(result.problem);
    result.status = effect === "fails" || effect === "inconclusive" ? effect : "passes";
  }
}
const timedResults = report.results.filter(({ fastest }) => fastest);
const chosen = html("section", { id: "detail" });

function openResult(result) {
  chosen.replaceChildren(...detail(result));
  chosen.scrollIntoView();
}

function resultOf({ problem, name }) {
  const alike = report.results.filter((result) => result.problem === problem);
  return alike.find(({ source }) => source && name.endsWith(source)) ?? alike[0];
}

function openChange(change) {
  if (resultOf(change)) openResult(resultOf(change));
}

function link(open) {
  return (text, row) => html("button", { class: "plain link", click: () => open(row) }, text);
}

function changeTable(id, changes) {
  return table(
    id,
    changes,
    [
      {
        title: "Effect",
        value: (one) => (one.effect === "same" ? undefined : one.effect),
        show: toned,
        style: "word",
      },
      {
        title: "What",
        value: (one) => (one.effect === "same" ? undefined : one.kind),
        style: "word",
      },
      { title: "Problem", value: (one) => one.problem, show: link(openChange), style: "code wide" },
      { title: "Name", value: (one) => one.name },
      { title: "Algorithm", value: (one) => one.algorithm, style: "code wide" },
      {
        title: "Change",
        value: (one) => one.time?.ratio,
        show: (ratio) => `${ratio >= 1 ? "+" : ""}${(100 * (ratio - 1)).toFixed(1)}%`,
        style: "number",
      },
      { title: "Detail", value: (one) => one.detail, style: "wide" },
      { title: "", value: (one) => one.rerun, show: copyButton },
    ],
    10,
  );
}

function problemTable() {
  return table("problems", report.results, [
    { title: "Status", value: (one) => one.status, show: toned, style: "word" },
    { title: "Problem", value: (one) => one.problem, show: link(openResult), style: "code wide" },
    { title: "Name", value: (one) => one.name },
    { title: "Source", value: (one) => one.source },
    { title: "Count", value: (one) => one.count, style: "number" },
    { title: "Best", value: (one) => one.best, style: "code wide" },
    { title: "Median", value: (one) => one.fastest?.us, show: duration, style: "number" },
    {
      title: "GFLOP/s",
      value: (one) => one.fastest && one.flops / one.fastest.us / 1e3,
      show: short,
      style: "number",
    },
    {
      title: "Default/best",
      value: (one) => one.usual && one.usual.us / one.fastest.us,
      show: (ratio) => `${ratio.toFixed(2)}x`,
      style: "number",
    },
  ]);
}

function deviceTable([titles, ...rows]) {
  const column = (title, i) => {
    const numeric = rows.every((row) => /^[\d.]*%?$/.test(row[i]));
    if (!numeric) {
      const show = title === "verdict" ? toned : undefined;
      return { title, value: (row) => row[i] || undefined, show, style: "word" };
    }
    const value = (row) => (row[i] ? Number.parseFloat(row[i]) : undefined);
    return { title, value, show: (_, row) => row[i], style: "number" };
  };
  return table("devices", rows, titles.map(column));
}

function section(title, ...content) {
  return html("section", {}, html("h2", {}, title), content);
}

const notable = report.changes.filter(({ effect }) => effect !== "same");
const unchanged = report.changes.filter(({ effect }) => effect === "same");
document.body.append(
  html(
    "main",
    {},
    html(
      "header",
      { class: tone(report.outcome) },
      html("h1", {}, report.outcome),
      html("p", {}, report.verdict),
      report.lines.map((line) => html("p", { class: "faint" }, line)),
    ),
    report.devices && section("Devices", deviceTable(report.devices)),
    notable.length > 0 && section("Needs attention", changeTable("attention", notable)),
    timedResults.length > 0 &&
      html(
        "div",
        { class: "charts" },
        timeChanges(report.changes, report.threshold, tone, openChange),
        timePerLayer(timedResults, openResult),
        defaultAgainstBest(timedResults, openResult),
        roofline(timedResults, report.peaks, openResult),
      ),
    report.results.length > 0 &&
      section(report.devices ? "Reproducers" : "Problems", problemTable()),
    unchanged.length > 0 && section("Unchanged times", changeTable("unchanged", unchanged)),
    chosen,
  ),
);

const first = (notable.length > 0 && resultOf(notable[0])) || report.results[0];
if (first) chosen.append(...detail(first));
