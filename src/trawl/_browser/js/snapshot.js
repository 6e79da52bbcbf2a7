// Copying the DOM as it is displayed, and writing it out.
//
// A snapshot is {node, twin, children}. `twin` is a copy of the node alone, in an inert document, so
// that the page sees none of our changes.

const inert = document.cloneNode(false);
const COPIED_WHOLE = setOf("head script style template");

function snapshotOf(node, parentStyle) {
    if (!(node instanceof Element)) return {node, twin: inert.importNode(node), children: []};
    if (COPIED_WHOLE.has(node.localName)) return {node, twin: inert.importNode(node, true), children: []};
    const twin = inert.importNode(node), style = styleOf(node, parentStyle);
    if (style.marks.length > 0) twin.setAttribute(STYLE_MARK, style.marks.join(";"));
    else twin.removeAttribute(STYLE_MARK);
    const children = displayedChildren(node).map(child => snapshotOf(child, style));
    if (node.shadowRoot instanceof ShadowRoot) children.push(...unusedChildren(node));
    return {node, twin, children};
}

// A shadow root's content stands in for its host's children, and each slot gives way to the nodes that
// are assigned to it.
function displayedChildren(element) {
    const parent = element.shadowRoot instanceof ShadowRoot ? element.shadowRoot : element, found = [];
    for (let child = parent.firstChild; child; child = child.nextSibling) {
        const isSpecial = child instanceof HTMLSlotElement || child instanceof HTMLStyleElement;
        if (!(isSpecial && child.getRootNode() instanceof ShadowRoot)) found.push(child);
        else if (child instanceof HTMLSlotElement) found.push(...child.assignedNodes({flatten: true}));
    }
    return found;
}

// Children that no slot displays are kept, but hidden, because they often hold a component's data.
function unusedChildren(host) {
    const unused = [...host.childNodes].filter(child => !child.assignedSlot && (
        child instanceof Element || (child instanceof Text && child.data.trim())));
    if (unused.length === 0) return [];
    const twin = inert.createElement("span");
    twin.setAttribute("hidden", "");
    twin.setAttribute(STYLE_MARK, "display:none");
    return [{node: twin, twin, children: unused.map(child => snapshotOf(child, ROOT_STYLE))}];
}

function treeOf({twin, children}) {
    for (const child of children) twin.appendChild(treeOf(child));
    return twin;
}

// The DOM as text, or null if the tab does not show a web page. `url` is the one that was fetched.
function pageHtml(url) {
    if (!/^https?:/.test(location.href)) return null;
    if (!document.documentElement) return "";
    const root = treeOf(snapshotOf(document.documentElement, ROOT_STYLE));
    if (!root.hasAttribute(STYLE_MARK)) root.setAttribute(STYLE_MARK, "");
    for (const meta of root.querySelectorAll("meta[charset]")) meta.setAttribute("charset", "utf-8");
    for (const meta of root.querySelectorAll("meta[http-equiv='content-type' i]"))
        meta.setAttribute("content", "text/html; charset=utf-8");
    // After pushState, relative links do not mean what they would at the address that was fetched.
    const head = root.querySelector("head");
    if (location.pathname !== new URL(url).pathname && head) {
        const base = root.querySelector("base[href]") ?? inert.createElement("base");
        base.setAttribute("href", document.baseURI);
        head.prepend(base);
    }
    const doctype = document.doctype ? new XMLSerializer().serializeToString(document.doctype) : "";
    return doctype + root.outerHTML;
}
