/** Starts a player for each scene stored in the page. */

import { Player } from "./player.js";
import { unpack } from "./wire.js";

for (const figure of document.querySelectorAll("figure")) {
  const text = atob(figure.dataset.scene ?? "");
  delete figure.dataset.scene;
  const bytes = new Uint8Array(text.length).map((_, i) => text.charCodeAt(i));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  new Player(figure, unpack(await new Response(stream).arrayBuffer())).measure();
}

// In a notebook, or a frame on the same site, the page asks for just the height that it needs.
const host = /** @type {HTMLElement | null} */ (window.frameElement);
if (host) {
  new ResizeObserver(() => {
    host.style.height = `${Math.ceil(document.body.getBoundingClientRect().height)}px`;
  }).observe(document.body);
}
document.documentElement.dataset.ready = "true";
