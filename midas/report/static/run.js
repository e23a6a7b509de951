// Copying, searching and sorting. Without this script the page shows every row and no controls.
"use strict";

const FIRST_ROWS = 10;
const MORE_ROWS = 50;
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

function folded(text) {
  return text.normalize("NFKC").toLowerCase();
}

function enableRowControls(list) {
  const search = document.getElementById("row-search");
  const order = document.getElementById("row-order");
  const count = document.getElementById("row-count");
  const more = document.getElementById("more-rows");
  const rows = [...list.children];
  const texts = new Map();
  let limit = FIRST_ROWS;

  function textOf(row) {
    if (!texts.has(row)) {
      const parts = [...row.querySelectorAll(".text, .flag")].map((part) => part.textContent);
      texts.set(row, folded(parts.join("\n")));
    }
    return texts.get(row);
  }

  function show(newLimit) {
    limit = newLimit;
    const words = folded(search.value).match(/\S+/g) ?? [];
    const found = rows.filter((row) => words.every((word) => textOf(row).includes(word)));
    const shown = found.sort(ORDERS[order.value]).slice(0, limit);
    list.replaceChildren(...shown);
    more.hidden = shown.length === found.length;
    count.value = found.length
      ? `Showing ${shown.length} of ${found.length}${words.length ? " found" : ""}`
      : "No row has these words";
  }

  search.addEventListener("input", () => show(FIRST_ROWS));
  order.addEventListener("change", () => show(FIRST_ROWS));
  more.addEventListener("click", () => {
    const firstNew = limit;
    show(limit + MORE_ROWS);
    list.children[firstNew].focus();
  });
  document.getElementById("row-controls").hidden = false;
  show(FIRST_ROWS);
}

document.querySelectorAll("[data-copy]").forEach(enableCopying);
document.querySelectorAll("#row-list").forEach(enableRowControls);
