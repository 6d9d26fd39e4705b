// A table that sorts, filters and pages, and so stays quick at any length.
import { html } from "./dom.js";

function ordering({ value }, sign) {
  return (left, right) => {
    const [a, b] = [value(left), value(right)];
    if (a === undefined || b === undefined) return (a === undefined) - (b === undefined);
    return sign * (a < b ? -1 : Number(a > b));
  };
}

// A column has a title and a value(row), and may have show(value, row) and a class. The filter's words
// must all occur in the row's text values.
export function table(id, rows, allColumns, pageSize = 25) {
  const columns = allColumns.filter(({ value }) => rows.some((row) => (value(row) ?? "") !== ""));
  const texts = new Map(
    rows.map((row) => [
      row,
      columns
        .map(({ value }) => value(row))
        .filter((one) => typeof one === "string")
        .join(" ")
        .toLowerCase(),
    ]),
  );
  const body = html("tbody");
  const position = html("span", { class: "faint" });
  const state = { shown: rows, page: 0, column: null, sign: 1 };

  const cell = (row, { value, show = (text) => text, style }) =>
    html("td", { class: style }, value(row) === undefined ? "" : show(value(row), row));
  const draw = () => {
    const first = state.page * pageSize;
    const visible = state.shown.slice(first, first + pageSize);
    body.replaceChildren(
      ...visible.map((row) =>
        html(
          "tr",
          {},
          columns.map((column) => cell(row, column)),
        ),
      ),
    );
    position.textContent = visible.length
      ? `${first + 1} to ${first + visible.length} of ${state.shown.length}`
      : "Nothing matches";
    previous.disabled = first === 0;
    next.disabled = first + pageSize >= state.shown.length;
  };
  const select = () => {
    const words = filter.value.toLowerCase().split(/\s+/);
    state.shown = rows.filter((row) => words.every((word) => texts.get(row).includes(word)));
    if (state.column) state.shown.sort(ordering(state.column, state.sign));
    state.page = 0;
    draw();
  };
  const sortBy = (column) => {
    state.sign = state.column === column ? -state.sign : 1;
    state.column = column;
    for (const [i, heading] of headings.entries()) {
      const chosen = columns[i] === column;
      heading.setAttribute(
        "aria-sort",
        chosen ? (state.sign > 0 ? "ascending" : "descending") : "none",
      );
      heading.firstChild.textContent =
        columns[i].title + (chosen ? (state.sign > 0 ? " ▲" : " ▼") : "");
    }
    select();
  };
  const turner = (label, step) =>
    html(
      "button",
      {
        click: () => {
          state.page += step;
          draw();
        },
      },
      label,
    );

  const filter = html("input", {
    type: "search",
    placeholder: "Filter",
    "aria-label": "Filter",
    input: select,
  });
  const [previous, next] = [turner("Previous", -1), turner("Next", 1)];
  const headings = columns.map((column) =>
    html(
      "th",
      { class: column.style === "number" ? "number" : undefined },
      html("button", { class: "plain", click: () => sortBy(column) }, column.title),
    ),
  );
  draw();
  return html(
    "div",
    { id },
    rows.length > 5 &&
      html(
        "div",
        { class: "controls" },
        filter,
        rows.length > pageSize && [previous, next],
        position,
      ),
    html(
      "div",
      { class: "scroll" },
      html("table", {}, html("thead", {}, html("tr", {}, headings)), body),
    ),
  );
}
