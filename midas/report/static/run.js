// Copying, following links into folds, and finding rows.
// Without this script the page shows every row and no controls.
"use strict";

const FIRST_ROWS = 10;
const MORE_ROWS = 50;
const SEARCHED = ".text, .flag";
const FILTERS = {
  all: () => true,
  worse: (row) => row.dataset.gain < 0,
  better: (row) => row.dataset.gain > 0,
  flagged: (row) => row.querySelector(".flag"),
};
const ORDERS = {
  tested: () => 0,
  regression: (a, b) => a.dataset.gain - b.dataset.gain,
  gain: (a, b) => b.dataset.gain - a.dataset.gain,
  lowest: (a, b) => a.dataset.after - b.dataset.after,
};

function enableCopying(button) {
  const source = document.getElementById(button.dataset.copy);
  button.hidden = false;
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(source.textContent);
      button.textContent = "Copied";
    } catch {
      // Browsers withhold the clipboard from pages served over plain HTTP.
      getSelection().selectAllChildren(source);
      button.textContent = "Selected: now copy it";
    }
    setTimeout(() => (button.textContent = "Copy"), 2500);
  });
}

// Not every browser opens the folds around a link's target, and none opens the target itself.
function enableUnfolding(link) {
  link.addEventListener("click", () => {
    for (let at = document.querySelector(link.hash); at; at = at.parentElement) {
      if (at.matches("details")) at.open = true;
    }
  });
}

// Gives the same for a whole text as for its characters one by one, which marking relies on.
function normalised(text) {
  return text.normalize("NFKD").toUpperCase();
}

// Rewrites an element that holds only text, with each occurrence of the words in a <mark>.
function markWords(element, words) {
  const characters = [...element.textContent];
  const forms = characters.map(normalised);
  const owners = forms.flatMap((form, index) => Array(form.length).fill(index));
  const text = forms.join("");
  const marked = characters.map(() => false);
  for (const word of words) {
    for (let at = text.indexOf(word); at >= 0; at = text.indexOf(word, at + word.length)) {
      marked.fill(true, owners[at], owners[at + word.length - 1] + 1);
    }
  }
  element.replaceChildren();
  for (let start = 0, end; start < characters.length; start = end) {
    end = marked.indexOf(!marked[start], start);
    if (end < 0) end = characters.length;
    const stretch = characters.slice(start, end).join("");
    const mark = marked[start] && document.createElement("mark");
    if (mark) mark.textContent = stretch;
    element.append(mark || stretch);
  }
}

// Marks the words in a row and opens the folds that hold them, after undoing the last search.
function showMatches(row, words, isNumbered) {
  markWords(row.querySelector("h3"), isNumbered ? [row.dataset.number] : []);
  for (const part of row.querySelectorAll(SEARCHED)) {
    const matches = words.some((word) => normalised(part.textContent).includes(word));
    if (!matches && !part.querySelector("mark")) continue;
    markWords(part, words);
    part.closest(".fold")?.toggleAttribute("open", matches);
  }
}

function enableRowControls(list) {
  const search = document.getElementById("row-search");
  const filter = document.getElementById("row-filter");
  const order = document.getElementById("row-order");
  const count = document.getElementById("row-count");
  const more = document.getElementById("more-rows");
  const rows = [...list.children];
  const texts = new Map();
  let limit = FIRST_ROWS;

  function textOf(row) {
    if (!texts.has(row)) {
      const parts = [...row.querySelectorAll(SEARCHED)].map((part) => part.textContent);
      texts.set(row, normalised(parts.join("\n")));
    }
    return texts.get(row);
  }

  function show(newLimit) {
    limit = newLimit;
    const query = normalised(search.value).trim();
    const words = query.match(/\S+/g) ?? [];
    const number = query.match(/^(?:ROW|#)?\s*(\d+)$/)?.[1];
    const isNumbered = (row) => row.dataset.number === number;
    const hasWords = (row) => words.every((word) => textOf(row).includes(word));
    const found = rows
      .filter((row) => FILTERS[filter.value](row) && (isNumbered(row) || hasWords(row)))
      .sort((a, b) => isNumbered(b) - isNumbered(a) || ORDERS[order.value](a, b));
    const shown = found.slice(0, limit);
    shown.forEach((row) => showMatches(row, hasWords(row) ? words : [], isNumbered(row)));
    list.replaceChildren(...shown);
    more.hidden = shown.length === found.length;
    const narrowed = words.length || filter.value !== "all";
    count.value = found.length
      ? `Showing ${shown.length} of ${found.length}${narrowed ? " found" : ""}`
      : "No row matches";
  }

  for (const control of [search, filter, order]) {
    control.addEventListener("input", () => show(FIRST_ROWS));
  }
  more.addEventListener("click", () => {
    const firstNew = limit;
    show(limit + MORE_ROWS);
    list.children[firstNew].focus();
  });
  document.getElementById("row-controls").hidden = false;
  show(FIRST_ROWS);
}

document.querySelectorAll("[data-copy]").forEach(enableCopying);
document.querySelectorAll("main a[href^='#']").forEach(enableUnfolding);
document.querySelectorAll("#row-list").forEach(enableRowControls);
