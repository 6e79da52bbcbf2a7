// Finding elements, and waiting for them.

// A link such as mailto: makes no request that we could refuse, and would start another program.
// A download would be mistaken for a redirect.
globalThis.navigation?.addEventListener("navigate", event => {
    if (!/^https?:/.test(event.destination.url) || event.downloadRequest !== null) event.preventDefault();
    // A frame that followed a link during a repeated action would lose the rows that it has shown.
    if (self !== top && isActing() && !event.destination.sameDocument) event.preventDefault();
});

const setOf = names => new Set(names.trim().split(/\s+/));

// On a form, a field that is named "closest" or "matches" hides the method of that name.
const closest = (element, selector) => Element.prototype.closest.call(element, selector);
const matches = (element, selector) => Element.prototype.matches.call(element, selector);

// The document and every open shadow root in it.
function roots() {
    const found = [document];
    for (const root of found)
        for (const element of root.querySelectorAll("*"))
            if (element.shadowRoot instanceof ShadowRoot) found.push(element.shadowRoot);
    return found;
}

function all(selector, trees = roots()) {
    return trees.flatMap(root => [...root.querySelectorAll(selector)]);
}

function isVisible(element) {
    return element.checkVisibility({checkVisibilityCSS: true});
}

// The first match that a person could click or type in.
function usable(selector) {
    return all(selector).find(each => isVisible(each) && !each.matches(":disabled, [aria-disabled=true]"));
}

// No event reports a new shadow root or a change of style, so a timer backs up the observer.
function until(holds) {
    return new Promise(resolve => {
        const look = () => {
            if (!holds()) return;
            observer.disconnect();
            clearInterval(timer);
            resolve();
        };
        const observer = new MutationObserver(look), timer = setInterval(look, 100);
        observer.observe(document, {subtree: true, childList: true, characterData: true, attributes: true});
        look();
    });
}

// The element around a node, even if that is the host of the node's shadow root.
function parentOf(node) {
    return node.assignedSlot ?? node.parentElement ?? node.parentNode?.host ?? null;
}

function elementAround(text) {
    return text.parentElement ?? text.parentNode.host;
}

// An element and those around it, from the inside out.
function lineageOf(element) {
    const found = [];
    for (let each = element; each; each = parentOf(each)) found.push(each);
    return found;
}

// The text nodes within a node, but not within its shadow roots.
function* textsIn(root) {
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) yield walker.currentNode;
}

function collapsed(text) {
    return text.replace(/\s+/g, " ").trim();
}
