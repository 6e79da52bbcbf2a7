// Combining the states of an element into one snapshot that lacks none of its rows.
//
// The element's children are followed from state to state. A child that continues an earlier one is
// combined with it in the same way. One that has gone is kept if it was a row. paging.js and windows.js
// say which is which, after a click and after a scroll.

// One child of the element, through all the states in which it was there.
class Child {
    states = [];
    isShown = true;
    endsRun = false; // It is the last of the rows that one click replaced.

    // A part is {snapshot, place, fillers}. The fillers are the blank and hidden nodes before it.
    continueAs(part, step) {
        this.part = part;
        this.isShown = true;
        // Some lists empty a row that is out of view, and leave its box.
        const isEmptied = step.by === "scroll" && this.states.length > 0 && isPlaceholder(part.snapshot);
        if (isEmptied && !isPlaceholder(this.snapshot)) return;
        this.snapshot = part.snapshot;
        this.states.push({snapshot: part.snapshot, step});
    }
}

function partsOf({children, places = []}) {
    const parts = [];
    let fillers = [];
    children.forEach((snapshot, at) => {
        const place = places[at] ?? null;
        const isBlank = !(snapshot.twin instanceof Element) && summaryOf(snapshot).size === 0;
        // A list may park its spare rows far outside the page.
        if (isBlank || snapshot.isHidden || place?.top < -5000) {
            fillers.push(snapshot);
        } else {
            parts.push({snapshot, place, fillers});
            fillers = [];
        }
    });
    return {parts, fillers};
}

// `onLoss` is told of each element that has lost rows, and of their number.
function combined(history, onLoss = () => {}) {
    const distinct = withoutRepeats(history), latest = distinct.at(-1).snapshot;
    if (distinct.length === 1) return latest;
    const pager = new Pager();
    let children = [];
    for (const {snapshot, step} of distinct) {
        const {parts} = partsOf(snapshot);
        const planChange = () =>
            step.by === "scroll" ? planScroll(children, parts) : pager.plan(children, snapshot, parts, step);
        const plan = planGrowth(children, parts) ?? planChange();
        children = carriedOut(plan, children, step);
        pager.remember(snapshot, children);
    }
    const results = new Map(children.map(child => [child, combined(child.states, onLoss)]));
    const gone = children.filter(child => !child.isShown);
    if (gone.length === 0) {
        const byPart = new Map(children.map(child => [child.part.snapshot, results.get(child)]));
        return {...latest, children: latest.children.map(each => byPart.get(each) ?? each)};
    }
    onLoss(latest.node, gone.length);
    return {...latest, children: laidOut(children, results, partsOf(latest).fillers)};
}

// Of a run of states that show the same, the last is kept, with the step that led to the first.
function withoutRepeats(history) {
    const found = [];
    for (const {snapshot, step} of history) {
        const before = found.at(-1);
        const hasSameText = before && keyOf(before.snapshot) === keyOf(snapshot);
        // After a scroll, the same text may be that of other rows.
        const isRepeat = hasSameText && (step.by !== "scroll" || hasSameLayout(before.snapshot, snapshot));
        if (isRepeat) before.snapshot = snapshot;
        else found.push({snapshot, step});
    }
    return found;
}

function hasSameLayout(one, other) {
    const isSame = (child, at) =>
        isAt(one.places?.[at], other.places?.[at]) && hasSameLayout(child, other.children[at]);
    return one === other || (one.children.length === other.children.length && one.children.every(isSame));
}

// Most lists only grow, and a long one would be slow to compare in any other way. Gives null for the rest.
function planGrowth(children, parts) {
    const hasStayed = ({isShown, snapshot, part}, at) => isShown && at < parts.length
        && keyOf(snapshot) === keyOf(parts[at].snapshot) && isAt(part.place, parts[at].place);
    if (!children.every(hasStayed)) return null;
    const matches = new Map(children.map((child, at) => [parts[at], child]));
    return {parts, matches, keeps: () => true, precedes: () => true};
}

// A plan has the new `parts` in order, and the `matches` from a part to the child that it continues. Of
// the other children, `keeps` says which stay, and `precedes` whether one comes before a new part.
function carriedOut({parts, matches, keeps, precedes}, children, step) {
    const matched = new Set(matches.values()), result = [];
    const positions = new Map(children.map((child, at) => [child, at]));
    let next = 0;
    const passOn = () => {
        const child = children[next++];
        if (matched.has(child) || !keeps(child)) return;
        child.isShown = false;
        result.push(child);
    };
    for (const part of parts) {
        const child = matches.get(part) ?? new Child();
        if (matches.has(part)) {
            while (next <= positions.get(child)) passOn();
        } else {
            while (next < children.length && !matched.has(children[next]) && precedes(children[next], part))
                passOn();
        }
        child.continueAs(part, step);
        result.push(child);
    }
    while (next < children.length) passOn();
    return result;
}

function laidOut(children, results, lastFillers) {
    // A row that was hidden, and not removed, must not be there twice.
    const keys = new Set(children.map(child => keyOf(child.snapshot)));
    const isCopy = filler => summaryOf(filler).size > 0 && keys.has(keyOf(filler));
    const blank = filler => !(filler.twin instanceof Element);
    const space = {node: inert, twin: inert.createTextNode("\n"), children: []};
    return [
        ...children.flatMap(child => [
            ...child.part.fillers.filter(filler => child.isShown ? !isCopy(filler) : blank(filler)),
            results.get(child),
            ...(child.endsRun ? [space] : []),
        ]),
        ...lastFillers.filter(filler => !isCopy(filler)),
    ];
}

// The items by their keys, in order.
function groupedBy(items, keyFor) {
    const groups = new Map();
    for (const item of items) {
        if (!groups.has(keyFor(item))) groups.set(keyFor(item), []);
        groups.get(keyFor(item)).push(item);
    }
    return groups;
}
