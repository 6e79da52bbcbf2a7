// Writing a document out as HTML. Each frame writes its own, which Python then puts in place of a token.

const FRAME_MARK = "data-trawl-frame";
const ADVERTISEMENT = /(?<![a-z])(ads?|advert\w*|aswift|sponsor\w*)(?![a-z])/i;
const LINK_ATTRIBUTES = ["href", "src", "action", "poster", "data", "data-src"];
const SVG = "http://www.w3.org/2000/svg";

const frameIds = new WeakMap();

// Notes which frame an element shows, and says whether that frame is a part of the page's content.
function adoptFrame(element, id) {
    frameIds.set(element, id);
    const isWrittenByScript = !/^https?:/.test(element.src) && !element.srcdoc;
    const names = `${element.id} ${element.name} ${element.className} ${element.title}`;
    if (isWrittenByScript && ADVERTISEMENT.test(names)) return false;
    // A frame in a closed tab has no size yet. One that is often resized to fit may begin with no height.
    const isDot = element.checkVisibility() && element.clientWidth <= 2 && element.clientHeight <= 2;
    return !isDot && getComputedStyle(element).display !== "none";
}

function loadLazyFrames() {
    for (const frame of all("iframe[loading=lazy i]")) frame.loading = "eager";
}

// `domain` is the page's registrable domain.
function hasOwnFrames(domain) {
    const isOwn = url => URL.canParse(url) && `.${new URL(url).hostname}`.endsWith(`.${domain}`);
    return all("iframe, frame").some(frame => frame.srcdoc || isOwn(frame.src));
}

// The page as text, or null if the tab does not show a web page. `url` is the one that was fetched, and
// `frames` has the address and the token of each frame that has content, by its id.
function pageHtml(url, frames) {
    if (!/^https?:/.test(location.href)) return null;
    if (!document.documentElement) return "";
    const root = shownTree(frames);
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

// The content of a frame's body, fit to stand inside another page.
function frameHtml(frames) {
    const body = document.body && shownTree(frames).querySelector("body");
    if (!body) return "";
    for (const each of body.querySelectorAll("script, style, link, meta, base, :not(svg) > title"))
        each.remove();
    // The page around the frame says where its main content is.
    for (const main of body.querySelectorAll("[role=main]")) main.removeAttribute("role");
    for (const main of body.querySelectorAll("main"))
        main.replaceWith(renamed(main, inert.createElement("div")));
    for (const element of body.querySelectorAll("*")) makeLinksAbsolute(element);
    return body.innerHTML;
}

function shownTree(frames) {
    const owners = [];
    // An old snapshot may have more than one place in the result, so its twin is copied for each.
    const mustCopy = isKeepingRows();
    const treeOf = ({node, twin, children}) => {
        const copy = mustCopy ? twin.cloneNode(true) : twin;
        if (frameIds.has(node) && frameIds.get(node) in frames) owners.push([copy, frameIds.get(node)]);
        for (const child of children) copy.appendChild(treeOf(child));
        return copy;
    };
    const root = treeOf(everythingShown());
    const contents = [];
    for (const [owner, id] of owners) {
        const content = inert.createElement("div");
        content.setAttribute(FRAME_MARK, frames[id].url);
        content.textContent = frames[id].token;
        if (owner.localName === "frame") contents.push(content);
        else placeAfter(owner, content);
    }
    if (contents.length > 0) replaceFrameset(root, contents);
    return root;
}

// A parser would end a paragraph at the frame's first block, and so take the rest of it away.
function placeAfter(owner, content) {
    let before = owner.closest("p") ?? owner;
    while (before.nextSibling?.hasAttribute?.(FRAME_MARK)) before = before.nextSibling;
    before.after(content);
}

// A parser allows a frameset no text, and a body no frames. Inside an svg, it keeps any element.
function replaceFrameset(root, contents) {
    const frameset = root.querySelector("frameset");
    if (!frameset) return;
    const body = inert.createElement("body"), svg = inert.createElementNS(SVG, "svg");
    frameset.replaceWith(body);
    body.append(...contents, svg);
    svg.append(frameset);
    for (const frame of svg.querySelectorAll("frame"))
        frame.replaceWith(renamed(frame, inert.createElementNS(SVG, "frame")));
}

// Moves an element's attributes and children to another.
function renamed(element, other) {
    for (const attribute of [...element.attributes]) {
        if (!attribute.name.startsWith("on")) other.setAttributeNode(element.removeAttributeNode(attribute));
    }
    while (element.firstChild) other.appendChild(element.firstChild);
    return other;
}

function makeLinksAbsolute(element) {
    const absolute = url => URL.canParse(url, document.baseURI) ? new URL(url, document.baseURI).href : url;
    try {
        for (const name of LINK_ATTRIBUTES) {
            if (element.getAttribute(name)) element.setAttribute(name, absolute(element.getAttribute(name)));
        }
        const candidates = element.getAttribute("srcset");
        if (candidates) {
            const candidate = /([^\s,]\S*[^\s,]|[^\s,])(\s[^,]*)?/g;
            const rewrite = (_, url, size = "") => absolute(url) + size;
            element.setAttribute("srcset", candidates.replace(candidate, rewrite));
        }
    } catch {
        // A page that demands Trusted Types lets no script set the address of an embed.
    }
}
