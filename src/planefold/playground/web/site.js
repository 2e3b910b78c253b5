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
/** @param {Uint8Array<ArrayBuffer>} bytes */
const sendIfOpen = (bytes) => socket.readyState === socket.OPEN && socket.send(bytes);
const playground = new Playground(main, sendIfOpen, () => sendIfOpen(new Uint8Array()));

/** The server's code for a session that it no longer has. */
const GONE = 4000;
let hadSession = false;

function connect() {
  socket = new WebSocket(`ws://${location.host}/live?tab=${tab}${hadSession ? "&again" : ""}`);
  socket.binaryType = "arraybuffer";
  socket.onopen = () => playground.open(settingsInAddress());
  socket.onmessage = ({ data }) => {
    hadSession = true;
    playground.receive(data);
  };
  socket.onclose = ({ code, reason }) => {
    playground.close(reason || "Not connected to planefold play. Trying again…");
    if (code !== GONE) setTimeout(connect, 1000);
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
addEventListener("keydown", (event) => event.target === document.body && playground.key(event));
