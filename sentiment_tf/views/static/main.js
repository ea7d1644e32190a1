// The entry point: it enables the overview's links, and shows the view that the URL fragment names.
import { applyCompareDefaults, initializeCompare, renderCompare } from "./compare.js";
import { formatFragment } from "./dom.js";
import { initializeExplore, renderExplore } from "./explore.js";
import { formatSegments, readState } from "./filter.js";

const VIEWS = ["overview", "explore", "compare"];
const SEARCH_DEBOUNCE_MILLISECONDS = 200;

const forms = { explore: document.getElementById("filters"), compare: document.getElementById("sides") };
const pendingInitializers = new Map(Object.entries({ explore: initializeExplore, compare: initializeCompare }));
let currentView = "overview";
let overviewScrollY = 0;
let overviewFocus = null;

/** Set the controls of `form` to `state`, adding an option for a complement such as "!3", which only links select. */
function updateControls(form, state) {
  for (const control of [...form.elements].filter(({ name }) => name)) {
    const value = state[control.name] ?? "";
    if (control instanceof HTMLSelectElement) {
      control.querySelector("option[value^='!']")?.remove();
      if (value.startsWith("!") && ["group", "period"].includes(control.name)) {
        control.add(new Option(formatSegments(control.name, value), value), 1);
      }
    }
    if (control.value !== value) control.value = value;
  }
}

/** Show the view in the URL fragment. After a link or a history step, `movesFocus` is true. */
function renderView(movesFocus) {
  const parsedState = readState();
  const view = VIEWS.includes(parsedState.view) ? parsedState.view : "overview";
  const state = view === "compare" ? applyCompareDefaults(parsedState) : parsedState;
  if (currentView === "overview") {
    overviewScrollY = scrollY;
    overviewFocus = document.activeElement.closest("#overview a");
  }
  currentView = view;
  pendingInitializers.get(view)?.(forms[view]);
  pendingInitializers.delete(view);
  for (const name of VIEWS) {
    document.getElementById(name).hidden = name !== view;
    const tab = document.querySelector(`nav [data-view=${name}]`);
    if (tab) tab.ariaCurrent = name === view ? "page" : null;
  }
  // Returning through the tab restores the view's filters.
  document.querySelector(`nav [data-view=${view}]`)?.setAttribute("href", formatFragment({ ...state, view, row: "" }));
  if (view === "explore") renderExplore(state);
  else forms.explore.elements.search.value = "";
  if (view === "compare") renderCompare(state);
  if (forms[view]) updateControls(forms[view], state);
  if (movesFocus) {
    ((view === "overview" && overviewFocus) || document.querySelector(`#${view} h1`)).focus({ preventScroll: true });
    scrollTo(0, view === "overview" ? overviewScrollY : 0);
  }
}

/** Show `view` with the values of its form. Successive searches share one history entry. */
function submitForm(view) {
  const values = Object.fromEntries(new FormData(forms[view]));
  const fragment = formatFragment({ view, ...values });
  const previous = readState();
  if (fragment === location.hash) return;
  if (previous.search && previous.search !== values.search) history.replaceState(null, "", fragment);
  else history.pushState(null, "", fragment);
  renderView(false);
}

function enableLinks(links) {
  for (const link of links) link.setAttribute("href", `#${link.dataset.query}`);
}

function initializePage() {
  enableLinks(document.querySelectorAll("a[data-query]:not(.long:not([open]) a)"));
  for (const details of document.querySelectorAll(".long")) {
    details.addEventListener("toggle", () => enableLinks(details.querySelectorAll("a[data-query]")), { once: true });
  }
  const { search } = forms.explore.elements;
  let searchTimeout;
  search.addEventListener("input", () => {
    // A search from another view starts without the filters that Explore last had.
    if (currentView !== "explore") updateControls(forms.explore, { search: search.value });
    clearTimeout(searchTimeout);
    searchTimeout = setTimeout(submitForm, SEARCH_DEBOUNCE_MILLISECONDS, "explore");
  });
  for (const [view, form] of Object.entries(forms)) {
    for (const select of [...form.elements].filter((control) => control instanceof HTMLSelectElement)) {
      select.addEventListener("change", () => submitForm(view));
    }
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      clearTimeout(searchTimeout);
      submitForm(view);
    });
  }
  history.scrollRestoration = "manual";
  addEventListener("hashchange", () => {
    clearTimeout(searchTimeout);
    renderView(true);
  });
  document.documentElement.classList.add("scripted");
  renderView(false);
}

initializePage();
