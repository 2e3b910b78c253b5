/** The playground in a notebook cell, carried by the widget's messages. */

import { element } from "../../render/web/dom.js";
import { Playground } from "./playground.js";

export default {
  /** @param {{model: any, el: HTMLElement}} widget */
  render({ model, el }) {
    const view = Math.random().toString(36);
    // A shadow keeps the notebook's styles out, and ours in.
    const [host, root] = [element("div"), element("div")];
    host.attachShadow({ mode: "open" }).append(element("style", {}, model.get("styles")), root);
    el.append(host);
    const playground = new Playground(root, (request) =>
      model.send({ view }, undefined, [request.buffer]),
    );
    /** @type {(message: {view: string}, buffers: DataView<ArrayBuffer>[]) => void} */
    const hear = (message, [{ buffer, byteOffset, byteLength }]) => {
      if (message.view === view)
        playground.receive(buffer.slice(byteOffset, byteOffset + byteLength));
    };
    model.on("msg:custom", hear);
    // JupyterLab would otherwise take keys pressed here as commands.
    el.dataset.lmSuppressShortcuts = "true";
    playground.open("");
    return () => {
      model.off("msg:custom", hear);
      playground.close("");
    };
  },
};
