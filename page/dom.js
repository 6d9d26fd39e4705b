// Elements and numbers. Text from a report only ever becomes a text node or an attribute's value.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value !== undefined) node.setAttribute(name, value);
  }
  node.append(...children.flat(3).filter((child) => child || child === 0));
  return node;
}

export function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export function short(value) {
  return value >= 1000
    ? Math.round(value).toLocaleString("en")
    : String(Number(value.toPrecision(3)));
}

export function duration(us) {
  if (us >= 1e6) return `${short(us / 1e6)} s`;
  return us >= 1e3 ? `${short(us / 1e3)} ms` : `${short(us)} µs`;
}

export function bytes(count) {
  const power = Math.min(Math.floor(Math.log2(Math.max(count, 1)) / 10), 4);
  return `${short(count / 1024 ** power)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

export function percent(share) {
  return share >= 10 ? ">999%" : `${Math.round(100 * share)}%`;
}

export function tone(word) {
  if (["PASSED", "LISTED", "pass", "passes", "improves"].includes(word)) return "good";
  if (["NO VERDICT", "no verdict", "inconclusive", "unchecked", "known", "library"].includes(word))
    return "doubt";
  return ["note", "same"].includes(word) ? "" : "bad";
}

export function toned(word) {
  return html("span", { class: tone(word) }, word);
}

// Where a browser denies the clipboard, as it may for a local file, the command shows for copying.
export function copyButton(command) {
  if (!command) return "";
  const copy = async () => {
    try {
      await navigator.clipboard.writeText(command);
      button.textContent = "Copied";
    } catch {
      const field = html("input", { value: command, readonly: "", "aria-label": "Rerun command" });
      button.replaceWith(field);
      field.select();
    }
  };
  const button = html("button", { title: command, click: copy }, "Copy rerun");
  return button;
}
