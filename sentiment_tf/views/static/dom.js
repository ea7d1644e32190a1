// Element construction. Strings always become text nodes, so no input is ever parsed as markup.

function populateElement(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== null) element.setAttribute(name, value);
  }
  // A loop, since spreading thousands of children would exceed the argument limit.
  for (const child of children.flat(Infinity)) {
    if (child !== null && child !== false) element.append(child);
  }
  return element;
}

/** Return an HTML element. A null attribute is omitted; `children` may nest, and null or false is skipped. */
export function createElement(tag, attributes = {}, ...children) {
  return populateElement(document.createElement(tag), attributes, children);
}

export function createSvgElement(tag, attributes = {}, ...children) {
  return populateElement(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** Return a link to the page's state `parameters`, without its empty values. */
export function createLink(parameters, ...children) {
  return createElement("a", { href: formatFragment(parameters) }, children);
}

export function formatFragment(parameters) {
  return `#${new URLSearchParams(Object.entries(parameters).filter(([, value]) => value !== ""))}`;
}

export function createNumberCell(...children) {
  return createElement("td", { class: "number" }, children);
}

/** Return a table whose first column holds names. `headings` are strings for that and for number columns, or cells. */
export function createTable(headings, rows) {
  const cells = headings.map((heading, index) =>
    heading instanceof Node ? heading : createElement("th", { class: index ? "number" : null }, heading),
  );
  return createElement(
    "table",
    {},
    createElement("thead", {}, createElement("tr", {}, cells)),
    createElement("tbody", {}, rows),
  );
}

/** Replace the options of `select` by `[value, label]` pairs. */
export function setOptions(select, options) {
  select.replaceChildren(...options.map(([value, label]) => new Option(label, value)));
}
