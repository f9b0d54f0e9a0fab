// The URL fragment stores the view: `#severity=error&rule=AZ201&path=models/&at=finding-…`, or just `#finding-…`.
// Controls and links only change the fragment, and `renderView` applies it. Without this script, the page is
// complete but cannot be filtered.
"use strict";
const FILTERS = ["severity", "rule", "path"];
const MAX_EXPANDED_FINDINGS = 40; // a filter expands files until this many findings are visible

const getElement = (id) => document.getElementById(id);
const queryAll = (selector, root = document) => [...root.querySelectorAll(selector)];
const formatNumber = (count) => count.toLocaleString("en");
const formatCount = (count, noun) => `${formatNumber(count)} ${noun}${count === 1 ? "" : "s"}`;
const sumBy = (items, getValue) => items.reduce((total, item) => total + getValue(item), 0);
const normalizePath = (path) => path.trim().replaceAll("\\", "/").replace(/^(\.\/)+/, "").normalize().toLowerCase();

const form = getElement("filters");
const files = queryAll(".file").map((element, rank) => ({
  element,
  rank,
  path: element.dataset.path,
  problemCount: Number(element.dataset.problemCount),
  startsOpen: element.open,
  groups: queryAll(".said", element).map((group) => ({ element: group, ...group.dataset })),
}));
let renderedFilters = null; // the filters of the last `renderList` call

function parseView(hash) {
  const values = new URLSearchParams(/^#[^=]+$/.test(hash) ? `at=${hash.slice(1)}` : hash.slice(1));
  return Object.fromEntries([...FILTERS, "at"].map((name) => [name, values.get(name) ?? ""]));
}

function serializeView(view) {
  const entries = Object.entries(view).filter(([, value]) => value);
  return entries.length === 1 && view.at ? view.at : String(new URLSearchParams(entries)).replaceAll("%2F", "/");
}

function navigateTo(view, historyMethod = "pushState") {
  // Built from `location`, because in Jupyter's iframe a bare `#…` would resolve against the notebook's URL.
  const url = `${location.href.split("#")[0]}#${serializeView(view)}`;
  history[url === location.href ? "replaceState" : historyMethod](null, "", url);
  renderView(view);
}

/** Return a file predicate: a directory of the report matches as a prefix, and any other `query` as a substring. */
function makePathPredicate(query) {
  const requested = normalizePath(query);
  const isInside = (file) => normalizePath(file.path).startsWith(requested);
  return requested.endsWith("/") && files.some(isInside)
    ? isInside
    : (file) => normalizePath(file.path).includes(requested);
}

const matchesFilters = (group, { severity, rule }) =>
  (!severity || group.severity === severity) && (!rule || group.rule === rule);
const countMatches = (groups, filters) => sumBy(groups, (group) => (matchesFilters(group, filters) ? Number(group.count) : 0));

function renderFile(file, view, matchesPath) {
  for (const group of file.groups) group.element.hidden = !matchesFilters(group, view);
  for (const item of queryAll("article", file.element)) item.hidden = !item.querySelector(".said:not([hidden])");
  file.visibleCount = matchesPath ? countMatches(file.groups, view) : 0;
  file.errors =
    matchesPath && view.severity !== "warning" ? countMatches(file.groups, { ...view, severity: "error" }) : 0;
  file.element.hidden = !matchesPath || Boolean((view.severity || view.rule) && !file.visibleCount);
  for (const [severity, count] of [["error", file.errors], ["warning", file.visibleCount - file.errors]]) {
    const label = file.element.querySelector(`summary > .${severity}`);
    Object.assign(label, { textContent: formatCount(count, severity), hidden: !count });
  }
}

function renderFileOrder(visibleFiles, isFiltered) {
  visibleFiles.sort((a, b) => b.errors - a.errors || b.problemCount - a.problemCount ||
    b.visibleCount - a.visibleCount || a.rank - b.rank);
  const currentOrder = queryAll(".file:not([hidden])");
  if (visibleFiles.some((file, index) => file.element !== currentOrder[index])) {
    getElement("list").append(...visibleFiles.map((file) => file.element));
  }
  let expandedCount = 0;
  for (const file of visibleFiles) {
    file.element.open = isFiltered ? expandedCount < MAX_EXPANDED_FINDINGS : file.startsOpen;
    expandedCount += file.visibleCount || 1;
  }
}

/** Show the top-level directories, and the children of each ancestor of the selected path. */
function renderDirectories(visibleFiles, view) {
  for (const row of queryAll("#folders tbody tr")) {
    const { path, parent } = row.dataset;
    const contained = visibleFiles.filter((file) => file.visibleCount && file.path.startsWith(path));
    const errors = sumBy(contained, (file) => file.errors);
    const totals = [contained.length, errors, sumBy(contained, (file) => file.visibleCount) - errors];
    queryAll("td", row).forEach((cell, index) => (cell.textContent = formatNumber(totals[index])));
    row.hidden = !contained.length || !normalizePath(view.path).startsWith(normalizePath(parent));
  }
  if (getElement("folders"))
    getElement("folders").hidden = !getElement("folders").querySelector("tbody tr:not([hidden])");
}

/** Update the form from `view`, and label each option with the number of findings that it would show. */
function renderControls(view, groups) {
  for (const name of FILTERS) if (form.elements[name].value !== view[name]) form.elements[name].value = view[name];
  for (const option of queryAll("option[data-label]", form)) {
    const count = countMatches(groups, { ...view, [option.parentElement.name]: option.value });
    option.textContent = `${option.dataset.label} (${formatNumber(count)})`;
  }
}

function renderList(view) {
  const matchesPath = makePathPredicate(view.path);
  for (const file of files) renderFile(file, view, matchesPath(file));
  const visibleFiles = files.filter((file) => !file.element.hidden);
  const activeFilters = [view.severity && `${view.severity}s`, view.rule, view.path.trim()].filter(Boolean);
  renderFileOrder(visibleFiles, activeFilters.length > 0);
  renderDirectories(visibleFiles, view);
  renderControls(view, files.filter(matchesPath).flatMap((file) => file.groups));
  const total = formatCount(sumBy(files, (file) => countMatches(file.groups, {})), "finding");
  const visibleCount = formatNumber(sumBy(visibleFiles, (file) => file.visibleCount));
  getElement("shown").value = activeFilters.length
    ? `Showing ${visibleCount} of ${total}: ${activeFilters.join(", ")}`
    : `Showing ${total}`;
  getElement("empty").hidden = visibleFiles.length > 0;
}

function renderView(view) {
  const filters = JSON.stringify(FILTERS.map((name) => view[name]));
  if (form && filters !== renderedFilters) renderList(view);
  renderedFilters = filters;
  for (const marked of queryAll(".target")) marked.classList.remove("target");
  getElement("gone").hidden = !view.at || Boolean(getElement(view.at));
  const target = view.at && (getElement(view.at) ?? getElement("gone"));
  if (!target) return;
  target.closest("details")?.setAttribute("open", "");
  target.classList.add("target");
  // Scroll to the finding's call and message first, so that they are visible unless they are too far above it.
  (target.closest("article") ?? target).scrollIntoView();
  const focused = target.querySelector(":scope > summary, :scope > figcaption a") ?? target;
  focused.focus({ preventScroll: true });
  if (target.matches(".finding")) target.scrollIntoView({ block: "nearest" });
}

// A link keeps the filters that it does not set, unless they would hide its target.
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const [current, requested] = [parseView(location.hash), parseView(link.getAttribute("href"))];
  if (requested.path) navigateTo({ ...current, path: requested.path, at: "" });
  else if (requested.at === "files" || getElement(requested.at).closest("[hidden]")) navigateTo(requested);
  else navigateTo({ ...current, at: requested.at });
});

if (form) {
  let isTyping = false; // consecutive keystrokes in the path field make one history entry
  form.addEventListener("input", (event) => {
    const view = { ...Object.fromEntries(FILTERS.map((name) => [name, form.elements[name].value])), at: "" };
    navigateTo(view, isTyping && event.target.name === "path" ? "replaceState" : "pushState");
    isTyping = event.target.name === "path";
  });
  form.addEventListener("focusout", () => (isTyping = false));
  addEventListener("popstate", () => (isTyping = false));
  form.addEventListener("submit", (event) => event.preventDefault());
  getElement("clear").addEventListener("click", () => navigateTo(parseView("")));
  getElement("bar").hidden = false;
}

// For browsers that lack `::details-content`, which the style sheet uses to expand everything for printing.
addEventListener("beforeprint", () => {
  const collapsed = queryAll("details:not([open])");
  for (const details of collapsed) details.open = true;
  addEventListener("afterprint", () => collapsed.forEach((details) => (details.open = false)), { once: true });
});

addEventListener("hashchange", () => renderView(parseView(location.hash)));
renderView(parseView(location.hash));
