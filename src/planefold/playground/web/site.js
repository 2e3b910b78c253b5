/** The playground as a page of its own, carried by a WebSocket. */

import { Playground } from "./playground.js";

const main = /** @type {HTMLElement} */ (document.querySelector("main"));
const settingsInAddress = () => location.hash.slice(1);

// The tab's name is stored only while no page is showing, so a reload finds it and a copy does not.
const left = JSON.parse(sessionStorage.getItem("planefold") ?? "{}");
const returning = left.tab && [left.link, ""].includes(settingsInAddress());
const tab = returning ? left.tab : crypto.randomUUID();
addEventListener("pageshow", () => sessionStorage.removeItem("planefold"));
addEventListener("pagehide", () => {
  sessionStorage.setItem("planefold", JSON.stringify({ tab, link: settingsInAddress() }));
});

/** @type {WebSocket} */
let socket;
const playground = new Playground(
  main,
  (request) => socket.send(request),
  () => socket.readyState === WebSocket.OPEN && socket.send(new Uint8Array()),
);

function connect() {
  socket = new WebSocket(`ws://${location.host}/live?tab=${tab}`);
  socket.binaryType = "arraybuffer";
  socket.onopen = () => playground.open(settingsInAddress());
  socket.onmessage = ({ data }) => playground.receive(data);
  socket.onclose = ({ reason }) => {
    playground.close(
      reason || "Not connected. If planefold play is still running, your work is safe.",
    );
    setTimeout(connect, 1000);
  };
}
connect();

let [linked, linking] = ["", 0];
main.addEventListener("frame", (event) => {
  linked = /** @type {CustomEvent} */ (event).detail.link;
  // Browsers ration changes of address, and a slider makes many.
  if (linking) return;
  linking = setTimeout(() => {
    linking = 0;
    if (linked !== settingsInAddress()) history.replaceState(null, "", `#${linked}`);
  }, 350);
});
addEventListener("hashchange", () => playground.emit("link", settingsInAddress()));
addEventListener("keydown", (event) => {
  if (event.code !== "Space" || event.target !== document.body) return;
  event.preventDefault();
  /** @type {HTMLElement | null} */ (main.querySelector("[aria-keyshortcuts=Space]"))?.click();
});
