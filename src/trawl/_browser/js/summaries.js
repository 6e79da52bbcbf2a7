// What a snapshot shows, and what kind of thing it is: a row, a placeholder or a part of a pager.

const COUNTER_WORDS = `
    page|pages|showing|viewing|displaying|loaded|results?|items?|entries|records|rows|products|total|of|to|out
    |seite|von|bis|ergebnisse|einträge|sur|à|résultats|página|pagina|de|di|van|av|af|sida|side|strona|z|ze
    |страница|из|по|第|页|頁|共|条|ページ|件|페이지`;
const COUNTER_WORD = new RegExp(`^(?:${anyOf(COUNTER_WORDS)})$`, "iu");
const COUNTER_NAME = /pagin|pager|count|status|summary|(?<![a-z])(info|clock|timer)(?![a-z])/;
const ROW_TAGS = setOf("li tr dt dd article");
const summaries = new WeakMap();

// What a snapshot shows. Two that show the same text, links and images have the same `key`.
function summaryOf(snapshot) {
    if (!summaries.has(snapshot)) summaries.set(snapshot, summarise(snapshot));
    return summaries.get(snapshot);
}

function summarise({twin, children}) {
    if (!(twin instanceof Element)) {
        const text = twin instanceof Text ? collapsed(twin.data) : "";
        return {key: hashOf(text), size: text.length, hasLink: false};
    }
    const link = twin.localName === "a" ? twin.getAttribute("href") ?? "" : "";
    const isLink = !/^(#?$|javascript:)/.test(link);
    const address = isLink ? link : matches(twin, "img, iframe") && twin.getAttribute("src") || "";
    const inner = children.filter(child => !child.isHidden).map(summaryOf).filter(each => each.size > 0);
    return {
        key: hashOf(`${twin.localName} ${address} ${inner.map(each => each.key)}`),
        size: inner.reduce((sum, each) => sum + each.size, address ? 1 : 0),
        hasLink: isLink || inner.some(each => each.hasLink),
    };
}

// Two hashes of 32 and 21 bits, which together fit a number.
function hashOf(text) {
    let low = 0x811c9dc5, high = 0;
    for (let at = 0; at < text.length; at++) {
        low = Math.imul(low ^ text.charCodeAt(at), 0x01000193);
        high = Math.imul(high + text.charCodeAt(at), 0x5bd1e995) ^ (high >>> 15);
    }
    return (high >>> 11) * 2 ** 32 + (low >>> 0);
}

const keyOf = snapshot => summaryOf(snapshot).key;
const tagOf = snapshot => snapshot.twin.localName ?? "#text";

// The pieces of text that a snapshot shows.
function piecesOf(snapshot, skips = () => false) {
    if (snapshot.isHidden || skips(snapshot)) return [];
    if (snapshot.twin instanceof Text) return [collapsed(snapshot.twin.data)].filter(Boolean);
    return snapshot.children.flatMap(child => piecesOf(child, skips));
}

// It is null if the text is too long for a label.
function labelOf(snapshot) {
    return summaryOf(snapshot).size > LONGEST_NOTICE ? null : piecesOf(snapshot).join(" ");
}

// Whether a snapshot only holds the place of content.
function isPlaceholder(snapshot) {
    const {size, hasLink} = summaryOf(snapshot), label = labelOf(snapshot);
    if (size === 0) return true;
    return !hasLink && label !== null && (/^[.…\s]+$/.test(label) || saysLoading(label));
}

// Whether two snapshots look like rows of one list.
function areAlike(one, other) {
    if (tagOf(one) !== tagOf(other)) return false;
    if (!(one.twin instanceof Element)) return true;
    const isHeader = ({children}) => children.every(child => tagOf(child) !== "td");
    if (tagOf(one) === "tr" && isHeader(one) !== isHeader(other)) return false;
    const ours = one.twin.classList, theirs = other.twin.classList;
    return ours.length + theirs.length === 0 || [...ours].some(name => theirs.contains(name));
}

// Such as "Page 2 of 7", "11-20 / 64" or the time of day.
function isCounter(snapshot) {
    const label = labelOf(snapshot);
    if (label === null || !/\d/.test(label) || /^(td|th|li|tr)$/.test(tagOf(snapshot))) return false;
    const blocks = snapshot.children.filter(child => child.twin instanceof Element && !child.isInline);
    if (blocks.length > 1) return false;
    const words = label.match(/\p{L}+/gu) ?? [], known = words.filter(word => COUNTER_WORD.test(word));
    if (snapshot.twin instanceof Element) {
        if (matches(snapshot.twin, "[role=status], [role=timer]")) return true;
        const isNamedSo = COUNTER_NAME.test(namesOf(snapshot.twin));
        if (isNamedSo && (known.length > 0 || words.length === 0)) return true;
    }
    if (words.length === 0) return /\d\s*\/\s*\d|\d:\d\d:\d\d/.test(label);
    const areRows = words.lastIndexOf(words[0]) > 0 || /^(item|result)\W*\d+$/i.test(label);
    // One word may name what is counted, as in "Showing 4 of 12 teas".
    return !areRows && words.length - known.length <= (known.length > 1 ? 1 : 0);
}

function hasNoWords(snapshot) {
    const label = labelOf(snapshot);
    return label !== null && !/\p{L}/u.test(label);
}

function isPlainLine(snapshot) {
    return labelOf(snapshot) !== null && !summaryOf(snapshot).hasLink && !ROW_TAGS.has(tagOf(snapshot));
}

function isControl(snapshot) {
    return /^(button|select)$/.test(tagOf(snapshot)) || isCounter(snapshot);
}
