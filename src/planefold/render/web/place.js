/** Keeps the reader's place, which the browser would look for before the figures have heights. */

/** @param {string} hash */
export const headingOf = (hash) =>
  document.getElementById([...new URLSearchParams(hash.slice(1)).keys()][0] ?? "");

/**
 * The place is a part of the page and its height on the screen, as parts above it may fold.
 * @param {HTMLElement} main
 */
export function keepPlace(main) {
  const [parts, key] = [[...main.children], `planefold ${location.pathname}`];
  const [arrival] = /** @type {PerformanceNavigationTiming[]} */ (
    performance.getEntriesByType("navigation")
  );
  const restore = () => {
    headingOf(location.hash)?.scrollIntoView();
    if (arrival?.type === "navigate" || !sessionStorage[key]) return;
    const [part, height] = JSON.parse(sessionStorage[key]);
    if (parts[part]) scrollBy(0, parts[part].getBoundingClientRect().top - height);
  };
  addEventListener("pagehide", () => {
    const part = parts.findIndex((each) => each.getBoundingClientRect().bottom > 0);
    sessionStorage[key] = JSON.stringify([part, parts[part]?.getBoundingClientRect().top]);
    history.scrollRestoration = "manual";
  });
  // Back and Forward between headings need no help.
  history.scrollRestoration = "auto";
  try {
    restore();
  } catch {
    // The reader has forbidden storage.
  }
}
