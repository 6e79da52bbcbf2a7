"""The JavaScript that trawl runs in a page.

It runs in an isolated world, which shares the page's DOM but not its variables. So the page cannot have
replaced the functions that these scripts call. Arguments reach them as JSON, and never as source text.
"""

# This runs before each document's own scripts, and defines what the functions below share.
PRELUDE = """
// A link such as mailto: makes no request that we could refuse, and would start another program.
// A download would be mistaken for a redirect.
globalThis.navigation?.addEventListener("navigate", event => {
    if (!/^https?:/.test(event.destination.url) || event.downloadRequest !== null) event.preventDefault();
});
globalThis.trawl = {
    // The document and every open shadow root in it.
    roots() {
        const found = [document];
        for (const root of found)
            for (const element of root.querySelectorAll("*"))
                if (element.shadowRoot instanceof ShadowRoot) found.push(element.shadowRoot);
        return found;
    },
    all: selector => trawl.roots().flatMap(root => [...root.querySelectorAll(selector)]),
    // The first match that a person could click or type in.
    usable: selector => trawl.all(selector).find(element =>
        element.checkVisibility({checkVisibilityCSS: true})
        && !element.matches(":disabled, [aria-disabled=true]")),
    // No event reports a new shadow root or a change of style, so a timer backs up the observer.
    until: holds => new Promise(resolve => {
        const look = () => { if (holds()) { observer.disconnect(); clearInterval(timer); resolve(); } };
        const observer = new MutationObserver(look), timer = setInterval(look, 100);
        observer.observe(document, {subtree: true, childList: true, characterData: true, attributes: true});
        look();
    }),
    // The page itself, and the largest element that has a scroll bar of its own.
    scrollers() {
        const area = element => element.clientWidth * element.clientHeight;
        const inner = trawl.all("*").filter(element =>
            element.scrollHeight > element.clientHeight && element !== document.scrollingElement
            && /auto|scroll/.test(getComputedStyle(element).overflowY));
        return [document.scrollingElement, inner.sort((a, b) => area(b) - area(a))[0]].filter(Boolean);
    },
};
"""

# Waiting

PARSED = """() => new Promise(resolve => {
    if (document.readyState !== "loading") resolve();
    document.addEventListener("readystatechange", () => resolve());
})"""

QUIET = """milliseconds => new Promise(resolve => {
    let timer;
    const watched = new Set();
    const watchNewRoots = () => {
        const roots = trawl.roots().filter(root => !watched.has(root));
        for (const root of roots) {
            watched.add(root);
            // Attributes are left out, because animations change them for ever.
            observer.observe(root, {subtree: true, childList: true, characterData: true});
        }
        return roots.length > 0;
    };
    const restart = () => {
        clearTimeout(timer);
        if (document.readyState !== "complete") return;
        timer = setTimeout(() => {
            if (watchNewRoots()) return restart();
            observer.disconnect();
            resolve();
        }, milliseconds);
    };
    const observer = new MutationObserver(restart);
    watchNewRoots();
    document.addEventListener("readystatechange", restart);
    restart();
})"""

IS_SELECTOR = """selector => {
    try { document.querySelector(selector); return true; } catch { return false; }
}"""
MATCHES = "selector => trawl.all(selector).length > 0"
IS_USABLE = "selector => trawl.usable(selector) !== undefined"
UNTIL_MATCHED = "selector => trawl.until(() => trawl.all(selector).length > 0)"
UNTIL_USABLE = "selector => trawl.until(() => trawl.usable(selector))"

# Actions

# Gives the point at which the mouse must click. If another element covers that point, as a cookie banner
# may, the script clicks the element itself and gives true. It gives false if there is nothing to click.
AIM = """selector => {
    const element = trawl.usable(selector);
    if (!element) return false;
    // New windows are closed at once, so the link or form must open in this one.
    (element.closest("a[target]") ?? element.form)?.setAttribute("target", "_self");
    element.scrollIntoView({block: "center", inline: "center", behavior: "instant"});
    const box = element.getClientRects()[0] ?? element.getBoundingClientRect();
    const x = box.left + box.width / 2, y = box.top + box.height / 2;
    if (element.contains(element.getRootNode().elementFromPoint(x, y))) return {x, y};
    element.dispatchEvent(new MouseEvent("click", {bubbles: true, cancelable: true, composed: true}));
    return true;
}"""

# Gives the reason why the field cannot be filled, or null.
FILL = """(selector, text) => {
    const field = trawl.usable(selector), options = {bubbles: true, composed: true};
    if (!field) return "the field has gone";
    field.focus();
    if (field.isContentEditable) {
        getSelection().selectAllChildren(field);
        document.execCommand(text ? "insertText" : "delete", false, text);
        return null;
    }
    if (field instanceof HTMLSelectElement) {
        const choices = [...field.options];
        const choice = choices.find(each => each.value === text) ?? choices.find(each => each.label === text);
        if (!choice) return "no option has that value or label";
        field.selectedIndex = choice.index;
    } else {
        const isField = field instanceof HTMLInputElement || field instanceof HTMLTextAreaElement;
        if (!isField || /^(button|checkbox|file|image|radio|reset|submit)$/.test(field.type))
            return "the element is not a text field or a select";
        if (field.readOnly) return "the field is read-only";
        // React watches `value` in the page's world. It does not see this, and so takes it for typing.
        field.value = text;
        if (text.trim() && !field.value) return `a field of type ${field.type} does not accept that text`;
    }
    field.dispatchEvent(new InputEvent("input", {...options, inputType: "insertText", data: text}));
    field.dispatchEvent(new KeyboardEvent("keyup", options));
    field.dispatchEvent(new Event("change", options));
    return null;
}"""

# The element that loads more may lie above a tall footer. So this goes down a screen at a time, and
# always passes over the last five screens.
SCROLL = """async () => {
    // This resolves after the next frame has been drawn, which is when the page notices a new position.
    const frame = () => new Promise(resolve => requestAnimationFrame(() => setTimeout(resolve)));
    for (const scroller of trawl.scrollers()) {
        const screen = Math.min(scroller.clientHeight, innerHeight);
        const end = scroller.scrollHeight - scroller.clientHeight;
        const start = Math.max(0, Math.min(scroller.scrollTop, end - 5 * screen));
        const step = Math.max(screen, (end - start) / 100, 1);
        for (let top = start; top < end + step; top += step) {
            scroller.scrollTo({top, behavior: "instant"});
            await frame();
        }
        // A page that does not fill the window yet cannot move, but may be waiting for the event.
        if (scroller === document.scrollingElement && end <= 0)
            document.dispatchEvent(new Event("scroll", {bubbles: true}));
    }
}"""

# Each of these two gives the number of elements, and a number that changes with the page.
HEIGHT = """() => [
    trawl.all("*").length, trawl.scrollers().reduce((sum, scroller) => sum + scroller.scrollHeight, 0),
]"""
CONTENT = """() => {
    const text = trawl.roots().map(root => (root.documentElement ?? root).textContent).join("");
    let hash = 0;
    for (let at = 0; at < text.length; at++) hash = (hash * 31 + text.charCodeAt(at)) | 0;
    return [trawl.all("*").length, hash];
}"""

LOAD_LAZY_IMAGES = """() => { for (const image of trawl.all("img[loading]")) image.loading = "eager"; }"""

# Reading

# Gives the DOM as text, or null if the tab does not show a web page. `url` is the one that was fetched.
SERIALISE = """url => {
    if (!/^https?:/.test(location.href)) return null;
    // The changes below are made to an inert copy, so that the page does not see them.
    const copy = document.cloneNode(true);

    // Append to `parent` a copy of `node` as it is displayed: a shadow root's content stands in for its
    // host's children, and each slot gives way to the nodes that are assigned to it.
    const addDisplayed = (node, parent) => {
        const inShadow = node.getRootNode() instanceof ShadowRoot;
        if (inShadow && node instanceof HTMLStyleElement) return;
        if (inShadow && node instanceof HTMLSlotElement) {
            for (const assigned of node.assignedNodes({flatten: true})) addDisplayed(assigned, parent);
            return;
        }
        addChildren(node, parent.appendChild(copy.importNode(node, node instanceof HTMLTemplateElement)));
    };
    const addChildren = (node, twin) => {
        const isHost = node.shadowRoot instanceof ShadowRoot;
        for (const child of (isHost ? node.shadowRoot : node).childNodes) addDisplayed(child, twin);
        if (!isHost) return;
        // Children that no slot displays are kept, but hidden, because they often hold a component's data.
        const unused = [...node.childNodes].filter(child => !child.assignedSlot && (
            child instanceof Element || (child instanceof Text && child.data.trim())));
        if (unused.length === 0) return;
        const hidden = twin.appendChild(copy.createElement("span"));
        hidden.setAttribute("hidden", "");
        for (const child of unused) addDisplayed(child, hidden);
    };
    const twins = copy.querySelectorAll("*");
    document.querySelectorAll("*").forEach((element, at) => {
        // A host inside another host was copied with the outer one, which disconnected its twin.
        if (!(element.shadowRoot instanceof ShadowRoot && twins[at].isConnected)) return;
        twins[at].replaceChildren();
        addChildren(element, twins[at]);
    });

    for (const meta of copy.querySelectorAll("meta[charset]")) meta.setAttribute("charset", "utf-8");
    for (const meta of copy.querySelectorAll("meta[http-equiv='content-type' i]"))
        meta.setAttribute("content", "text/html; charset=utf-8");
    // After pushState, relative links do not mean what they would at the address that was fetched.
    if (location.pathname !== new URL(url).pathname && copy.head) {
        const base = copy.querySelector("base[href]") ?? copy.createElement("base");
        base.setAttribute("href", document.baseURI);
        copy.head.prepend(base);
    }
    const doctype = copy.doctype ? new XMLSerializer().serializeToString(copy.doctype) : "";
    return doctype + (copy.documentElement?.outerHTML ?? "");
}"""
