// Finding elements, and waiting for them.

// A link such as mailto: makes no request that we could refuse, and would start another program.
// A download would be mistaken for a redirect.
globalThis.navigation?.addEventListener("navigate", event => {
    if (!/^https?:/.test(event.destination.url) || event.downloadRequest !== null) event.preventDefault();
});

// The document and every open shadow root in it.
function roots() {
    const found = [document];
    for (const root of found)
        for (const element of root.querySelectorAll("*"))
            if (element.shadowRoot instanceof ShadowRoot) found.push(element.shadowRoot);
    return found;
}

function all(selector) {
    return roots().flatMap(root => [...root.querySelectorAll(selector)]);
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

// The page itself, and the largest element that has a scroll bar of its own.
function scrollers() {
    const area = element => element.clientWidth * element.clientHeight;
    const inner = all("*").filter(element =>
        element.scrollHeight > element.clientHeight && element !== document.scrollingElement
        && /auto|scroll/.test(getComputedStyle(element).overflowY));
    return [document.scrollingElement, inner.sort((a, b) => area(b) - area(a))[0]].filter(Boolean);
}
