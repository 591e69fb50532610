// Opens every fold, and leaves what the browser measures in the body's data-measured.
document.querySelectorAll("details").forEach((fold) => (fold.open = true));
const SLACK = 2; // pixels: a text's box is a little larger than its letters
const overlap = (a, b) =>
  Math.min(a.right, b.right) - Math.max(a.left, b.left) > SLACK &&
  Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > SLACK;
const within = (a, b) =>
  a.left > b.left - SLACK && a.right < b.right + SLACK && a.top > b.top - SLACK && a.bottom < b.bottom + SLACK;

const measured = { figures: 0, labels: 0, overlapping: [], cutOff: [] };
for (const svg of document.querySelectorAll("svg")) {
  const figure = svg.closest("details")?.id;
  const labels = [...svg.querySelectorAll("text")].map((text) => [text.textContent, text.getBoundingClientRect()]);
  measured.figures += svg.getBoundingClientRect().height > 50;
  measured.labels += labels.filter(([, box]) => box.width > 0).length;
  labels.forEach(([text, box], place) => {
    if (!within(box, svg.getBoundingClientRect())) measured.cutOff.push([figure, text]);
    for (const [other, otherBox] of labels.slice(0, place)) {
      if (overlap(box, otherBox)) measured.overlapping.push([figure, text, other]);
    }
  });
}
const root = document.documentElement;
measured.sidewaysScroll = root.scrollWidth - root.clientWidth;
measured.clippedTables = [...document.querySelectorAll(".scroll:has(table)")].filter(
  (box) => box.scrollWidth > box.clientWidth,
).length;
measured.firstFigureTop = document.querySelector("svg").getBoundingClientRect().top;
measured.scripts = document.scripts.length - 1;
measured.requests = performance.getEntriesByType("resource").map((entry) => entry.name);
document.body.dataset.measured = JSON.stringify(measured);
