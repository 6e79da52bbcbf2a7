// Copying the DOM as it is displayed.
//
// A snapshot is {node, twin, children}. `twin` is a copy of the node alone, in an inert document, so that
// the page sees none of our changes. Snapshots that are to be compared also say how an element is laid out.

const inert = document.cloneNode(false);
const COPIED_WHOLE = setOf("head script style template");
const MAX_DEPTH = 300; // What lies deeper is copied as it is, since the stack would overflow.

// Takes snapshots. They are never changed, so those of one camera share the nodes that have stayed the same.
class Camera {
    #depth = 0;
    #taken = new WeakMap();
    #parents = new WeakMap();

    // To compare snapshots of a list that scrolls, each must also hold the `places` of its children.
    constructor({compares}) {
        this.compares = compares;
    }

    take() {
        return this.#snapshotOf(document.documentElement, ROOT_STYLE, {top: -scrollY, left: -scrollX});
    }

    // The next snapshot must look at this node again.
    forget(node) {
        for (let each = node; each; each = this.#parents.get(each)) this.#taken.delete(each);
    }

    #snapshotOf(node, parentStyle, origin) {
        if (!this.compares) return this.#copy(node, parentStyle, origin);
        if (!this.#taken.has(node)) this.#taken.set(node, this.#copy(node, parentStyle, origin));
        return this.#taken.get(node);
    }

    #copy(node, parentStyle, origin) {
        if (!(node instanceof Element)) return {node, twin: inert.importNode(node), children: []};
        if (COPIED_WHOLE.has(node.localName) || this.#depth >= MAX_DEPTH)
            return {node, twin: inert.importNode(node, true), children: [], isHidden: true};
        const twin = inert.importNode(node), style = styleOf(node, parentStyle);
        if (style.marks.length > 0) twin.setAttribute(STYLE_MARK, style.marks.join(";"));
        else twin.removeAttribute(STYLE_MARK);
        const nodes = displayedChildren(node);
        const inner = this.compares && style.display !== "inline" ? originWithin(node, origin) : origin;
        this.#depth++;
        const children = nodes.map(child => this.#snapshotOf(child, style, inner));
        if (node.shadowRoot instanceof ShadowRoot) children.push(...this.#unusedChildren(node, inner));
        this.#depth--;
        if (!this.compares) return {node, twin, children};
        for (const child of nodes) this.#parents.set(child, node);
        return {
            node,
            twin,
            children,
            places: children.map(child => placeOf(child, inner)),
            isHidden: style.marks.includes("display:none") || style.marks.includes("visibility:hidden"),
            isInline: style.display === "inline",
            position: positionOf(node),
        };
    }

    // Children that no slot displays are kept, but hidden, because they often hold a component's data.
    #unusedChildren(host, origin) {
        const unused = [...host.childNodes].filter(child => !child.assignedSlot && (
            child instanceof Element || (child instanceof Text && child.data.trim())));
        if (unused.length === 0) return [];
        const twin = inert.createElement("span");
        twin.setAttribute("hidden", "");
        twin.setAttribute(STYLE_MARK, "display:none");
        const children = unused.map(child => this.#snapshotOf(child, ROOT_STYLE, origin));
        return [{node: twin, twin, children, isHidden: true}];
    }
}

// A shadow root's content stands in for its host's children, and each slot gives way to the nodes that
// are assigned to it.
function displayedChildren(element) {
    const parent = element.shadowRoot instanceof ShadowRoot ? element.shadowRoot : element, found = [];
    for (const child of parent.childNodes) {
        const isSpecial = child instanceof HTMLSlotElement || child instanceof HTMLStyleElement;
        if (!(isSpecial && child.getRootNode() instanceof ShadowRoot)) found.push(child);
        else if (child instanceof HTMLSlotElement) found.push(...child.assignedNodes({flatten: true}));
    }
    return found;
}

// Places are measured from the start of the nearest element that scrolls, so scrolling does not alter them.
function originWithin(element, origin) {
    if (!hasScrollBar(element)) return origin;
    const box = element.getBoundingClientRect();
    return {top: box.top - element.scrollTop, left: box.left - element.scrollLeft};
}

function positionOf(element) {
    const {position, transform} = getComputedStyle(element);
    return transform !== "none" && /static|relative/.test(position) ? "shifted" : position;
}

// It is null for a node that has no box of its own, or is only a piece of a line.
function placeOf({node, isInline, children}, origin) {
    const isPhrase = isInline && children.every(child => !(child.node instanceof Element));
    if (!(node instanceof Element) || isPhrase) return null;
    const {top, left, width, height} = node.getBoundingClientRect();
    return width || height ? {top: top - origin.top, left: left - origin.left, width, height} : null;
}
