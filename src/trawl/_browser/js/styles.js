// What an element's computed style means for its text. The Markdown converter reads these marks.

const STYLE_MARK = "data-trawl-style";

const BLOCK_TAGS = setOf(`
    address article aside blockquote body caption center dd details dialog dir div dl dt fieldset figcaption
    figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr html legend li listing main menu nav ol optgroup
    option p plaintext pre search section summary table tbody td tfoot th thead tr ul xmp`);
const NEVER_SHOWN_TAGS = setOf(`
    area base col colgroup datalist head link meta noembed noframes param rp script source style template
    title track`);
// Style sheets make blocks of these only to position them.
const TEXTLESS_TAGS = setOf(`
    audio br canvas embed frame frameset iframe img input object picture select textarea video wbr`);
const STRUCK_TAGS = setOf("del s strike");
const BLOCK_DISPLAY = /^(block|flex|grid|flow-root|list-item|table|-webkit-box)/;
// Animation libraries hide an element until it is scrolled into view, so a visitor does see it.
const REVEALED_ON_SCROLL = `.elementor-invisible, .wow, [data-aos], [data-sr-id], [data-animate],
    [data-animation], [class*=animate-on], [class*=scroll-reveal]`;

const ROOT_STYLE = {display: "block", isHidden: false, isStruck: false, marks: []};

// The marks of an element, and what its children need to know to find theirs.
function styleOf(element, parent) {
    const tag = element.localName;
    if (!(element instanceof HTMLElement) || NEVER_SHOWN_TAGS.has(tag)) return {...parent, marks: []};
    const computed = getComputedStyle(element), marks = [];
    // Chromium leaves out a noscript without saying so in its style.
    const display = tag === "noscript" ? "none" : computed.display;
    if (display === "none") {
        marks.push("display:none");
    } else if (BLOCK_TAGS.has(tag)) {
        if (display === "inline" && !hasSpaceBeside(computed)) marks.push("display:inline");
    } else if (BLOCK_DISPLAY.test(display) && breaksLine(element, computed, parent)) {
        marks.push("display:block");
    }
    const isHidden = /hidden|collapse/.test(computed.visibility);
    if (isHidden && !parent.isHidden && !matches(element, REVEALED_ON_SCROLL))
        marks.push("visibility:hidden");
    if (!isHidden && parent.isHidden) marks.push("visibility:visible");
    const hasLine = computed.textDecorationLine.includes("line-through");
    if (hasLine && !parent.isStruck && !STRUCK_TAGS.has(tag)) marks.push("text-decoration:line-through");
    return {display, isHidden, isStruck: hasLine || parent.isStruck, marks};
}

// Such space keeps the words of two inline elements apart, as a line break would.
function hasSpaceBeside(computed) {
    const sides = [computed.marginLeft, computed.marginRight, computed.paddingLeft, computed.paddingRight];
    return sides.some(side => parseFloat(side) > 0);
}

// Floats and the items of a flex box count as blocks, even where they are part of a word or a sentence.
function breaksLine(element, computed, parent) {
    if (TEXTLESS_TAGS.has(element.localName)) return false;
    if (computed.float !== "none") {
        const isDropCap = /^\p{P}?\p{L}?$/u.test(element.textContent.trim());
        return !isDropCap;
    }
    if (!/^inline-(flex|grid)/.test(parent.display)) return true;
    const text = element.textContent.trim();
    return text !== "" && text !== element.parentNode.textContent.trim();
}

// A style sheet that has failed to load is an empty one, unless the page's policy refused it.
const refusedLinks = new WeakSet();
document.addEventListener("error", event => refusedLinks.add(event.target), true);

function stylesAreLoaded() {
    const links = all("link[rel=stylesheet i][href]:not([href=''], [disabled])").filter(link =>
        /^(text\/css)?$/i.test(link.type) && matchMedia(link.media).matches && !refusedLinks.has(link));
    const owners = [...links, ...all("style").filter(style => style.sheet)];
    return owners.every(owner => owner.sheet && importsAreLoaded(owner.sheet));
}

function importsAreLoaded(sheet) {
    let rules;
    try {
        rules = sheet.cssRules;
    } catch {
        return true; // The rules of another origin cannot be read.
    }
    for (const rule of rules) {
        if (rule instanceof CSSLayerStatementRule) continue;
        if (!(rule instanceof CSSImportRule)) break;
        if (!(rule.styleSheet && importsAreLoaded(rule.styleSheet))) return false;
    }
    return true;
}
