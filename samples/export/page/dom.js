// Making and finding elements. Text only ever enters the page as text nodes.

/**
 * @template {Element} T
 * @param {string} id
 * @param {new () => T} type
 */
export function find(id, type) {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new Error(`the page has no ${type.name} called ${id}`);
  return found;
}

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
export function make(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/**
 * Like replaceChildren(), for more children than a call may have arguments.
 * @param {Element} parent
 * @param {Node[]} children
 */
export function fill(parent, children) {
  const fragment = document.createDocumentFragment();
  for (const child of children) fragment.append(child);
  parent.replaceChildren(fragment);
}

/**
 * @param {string} text
 * @param {() => void} action
 */
export function makeButton(text, action) {
  const button = make("button", "", text);
  button.addEventListener("click", action);
  return button;
}

/**
 * Make this the one element of its group that the Tab key stops at.
 * @param {Element} group
 * @param {HTMLElement} element
 * @param {boolean} focus
 */
export function makeTabStop(group, element, focus) {
  group.querySelector("[tabindex='0']")?.setAttribute("tabindex", "-1");
  element.tabIndex = 0;
  if (focus) element.focus();
}

/**
 * If a change takes away the element that has the focus, what was around it gets the focus.
 * @param {() => unknown} change
 */
export async function keepingFocus(change) {
  const around = document.activeElement?.parentElement?.closest("[tabindex]:not(tr)");
  await change();
  const isLost =
    document.activeElement === document.body || document.activeElement?.closest("[hidden]");
  if (isLost && around instanceof HTMLElement) around.focus({ preventScroll: true });
}

/**
 * A function's name, whose BPF tag or namespace gives way first where there is little room.
 * @param {string} name
 */
export function makeName(name) {
  const [prefix = ""] = /^bpf_prog_[0-9a-f]{16}_|^([a-z_]\w*::)+/.exec(name) ?? [];
  return make(
    "span",
    "name",
    make("span", "prefix", prefix),
    make("span", "", name.slice(prefix.length)),
  );
}
