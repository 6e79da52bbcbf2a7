// Scrolling through a document. A sweep takes each element that scrolls to its end, a step at a time.

const MAX_INNER_SCROLLERS = 3;
// The share of the view by which a virtual list moves, and the share that its rows must fill before that.
const CAREFUL_STEP = 0.7, FILLED = 0.75;

const lostRows = new WeakMap(); // how many, by the element that held them
const virtualLists = new WeakMap(); // by the scroller that moves them
let keptRows = 0;
let sweep = []; // the scrollers that are left, each with its next position

function hasScrollBar(element) {
    return element.scrollHeight > element.clientHeight + 1 && element !== document.scrollingElement
        && element !== document.documentElement && /auto|scroll/.test(getComputedStyle(element).overflowY);
}

// The page itself, and the largest elements that have a scroll bar of their own.
function scrollers() {
    const area = element => element.clientWidth * element.clientHeight;
    const inner = all("*").filter(hasScrollBar).sort((one, other) => area(other) - area(one));
    return [document.scrollingElement, ...inner.slice(0, MAX_INNER_SCROLLERS)].filter(Boolean);
}

const screenOf = scroller => Math.max(1, Math.min(scroller.clientHeight, innerHeight));
const endOf = scroller => scroller.scrollHeight - scroller.clientHeight;

// The element that loads more may lie above a tall footer, so a sweep always covers the last five screens.
function startSweep() {
    keep();
    sweep = scrollers().map(scroller => {
        const end = endOf(scroller), screen = screenOf(scroller), isVirtual = virtualLists.has(scroller);
        const top = Math.max(0, Math.min(scroller.scrollTop, end - 5 * screen));
        const step = isVirtual ? CAREFUL_STEP * screen : Math.max(screen, (end - top) / 100);
        return {scroller, top, step, end};
    });
}

// Gives "done" at the end of the sweep. In a virtual list, each call is one step, and gives "moved".
async function continueSweep() {
    lookForLoss();
    while (sweep.length > 0) {
        const pass = sweep[0], {scroller} = pass;
        if (pass.top >= pass.end + pass.step || !scroller.isConnected) {
            // A page that does not fill the window yet cannot move, but may be waiting for the event.
            if (scroller === document.scrollingElement && pass.end <= 0)
                document.dispatchEvent(new Event("scroll", {bubbles: true}));
            sweep.shift();
            continue;
        }
        beforeScroll();
        scroller.scrollTo({top: pass.top, behavior: "instant"});
        pass.top += pass.step;
        await nextFrame();
        if (virtualLists.has(scroller)) return "moved";
        lookForLoss();
    }
    return "done";
}

// This resolves after the next frame has been drawn, which is when the page notices a new position. A
// frame of another origin is not drawn while it is out of view.
function nextFrame() {
    return new Promise(resolve => {
        requestAnimationFrame(() => setTimeout(resolve));
        if (self !== top) setTimeout(resolve, 100);
    });
}

// A list that loses rows is a virtual one, and the fast steps may have passed over some. So its scroller
// starts again. Gives whether that is so.
function lookForLoss() {
    if (!look() || states.length < 2) return false;
    let isFound = false;
    combined(states.slice(-2), (list, count) => {
        lostRows.set(list, (lostRows.get(list) ?? 0) + count);
        const scroller = lineageOf(list).find(hasScrollBar) ?? document.scrollingElement;
        if (lostRows.get(list) < 2 || !scroller) return;
        if (!virtualLists.has(scroller)) {
            const pass = {scroller, top: 0, step: CAREFUL_STEP * screenOf(scroller), end: endOf(scroller)};
            sweep = [pass, ...sweep.filter(other => other.scroller !== scroller)];
            isFound = true;
        }
        virtualLists.set(scroller, lineageOf(list));
    });
    return isFound;
}

// A feed that drops a row for each one that it adds has the same size however far it has come.
function hasKeptMore() {
    if (!scrollers().some(scroller => virtualLists.has(scroller))) return false;
    const before = keptRows;
    keptRows = 0;
    combined(states, (_, count) => keptRows += count);
    return keptRows > before;
}

// Whether the list that has just moved shows rows from the top of the view to its bottom.
function isViewFilled() {
    const scroller = sweep[0]?.scroller, list = virtualLists.get(scroller)?.find(each => each.isConnected);
    if (!list) return true;
    const start = scroller === document.scrollingElement ? 0 : scroller.getBoundingClientRect().top;
    const screen = screenOf(scroller);
    let first = Infinity, last = -Infinity;
    for (const node of textsIn(list)) {
        const text = collapsed(node.data);
        const box = text && rowAround(node, list, screen).getBoundingClientRect();
        if (!box || box.height === 0 || box.bottom <= start || box.top >= start + screen) continue;
        if (saysLoading(text)) return false;
        if (/^[.…]+$/.test(text)) continue;
        first = Math.min(first, box.top - start);
        last = Math.max(last, box.bottom - start);
    }
    const reachesTop = first <= (1 - FILLED) * screen || (scroller.scrollTop === 0 && first < screen);
    return reachesTop && last >= FILLED * screen;
}

function rowAround(node, list, screen) {
    let row = node.parentElement;
    while (row !== list && row.parentElement !== list && row.parentElement.clientHeight < screen)
        row = row.parentElement;
    return row;
}
