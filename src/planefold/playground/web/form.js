/** Keeps DOM in step with the elements that `playground/elements.py` describes. */

/** @typedef {string | [tag: string, attributes: Record<string, any>, ...children: any[]]} Described */

/** The attributes that each element was last given. @type {WeakMap<Node, Record<string, any>>} */
const GIVEN = new WeakMap();

/**
 * Change as little as possible, so that focus, open menus and drags are undisturbed.
 * @param {Element} parent
 * @param {(Described | null)[]} children null for one that is as it was
 * @param {(name: string) => HTMLElement} figure the one element that shows a picture
 * @param {(control: Element) => boolean} inUse whether a control's value is the reader's to keep
 */
export function patch(parent, children, figure, inUse) {
  children.forEach((child, i) => {
    if (child === null) return;
    const old = parent.childNodes[i];
    const node = nodeFor(child, old, figure);
    if (node !== old) old ? old.replaceWith(node) : parent.append(node);
    if (typeof child === "string") {
      if (node.nodeValue !== child) node.nodeValue = child;
      return;
    }
    const [target, [tag, attributes, ...inner]] = [/** @type {any} */ (node), child];
    const before = GIVEN.get(node) ?? {};
    GIVEN.set(node, attributes);
    for (const name in before) if (!(name in attributes)) target.removeAttribute(name);
    if (tag !== "figure") patch(target, inner, figure, inUse);
    const editable = tag === "input" || tag === "select";
    for (const [name, value] of Object.entries(attributes)) {
      if (editable && (name === "value" || name === "checked")) {
        if (target[name] !== value && (node !== old || !inUse(target))) target[name] = value;
      } else if (before[name] !== value) target.setAttribute(name, value);
    }
  });
  while (parent.childNodes.length > children.length) parent.lastChild?.remove();
}

/** @type {(child: Described, old: ChildNode | undefined, figure: (name: string) => HTMLElement) => ChildNode} */
function nodeFor(child, old, figure) {
  if (typeof child === "string") return old instanceof Text ? old : new Text();
  const [tag, attributes] = child;
  if (tag === "figure") return figure(attributes["data-picture"]);
  const same = old instanceof Element && old.localName === tag;
  return same && GIVEN.get(old)?.name === attributes.name ? old : document.createElement(tag);
}
