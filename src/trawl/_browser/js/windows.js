// What became of an element's children after a scroll. A virtual list shows a window of its rows, and
// may reuse its nodes or repeat its texts. So a row is known by its place as well as by its text.

const SAME_PLACE = 2; // pixels

function planScroll(children, given) {
    const parts = inVisualOrder(given), matches = new Map();
    const extent = extentOf(parts), reach = extent.bottom - extent.top;
    const isNear = ({part: {place}}) =>
        place && place.top > extent.top - reach && place.top < extent.bottom + reach;
    const nearby = children.filter(child => child.isShown || isNear(child));
    const match = new Matching(nearby, parts, matches);
    const equalsOf = groupedBy(nearby, child => keyOf(child.snapshot));
    const partsByKey = groupedBy(parts, part => keyOf(part.snapshot));
    const equals = part => isPlaceholder(part.snapshot) ? [] : equalsOf.get(keyOf(part.snapshot)) ?? [];

    match.inAnyOrder(equals, (child, part) => isAt(child.part.place, part.place) || isStuck(child, part));
    // Rows move when those above them are measured, or removed.
    match.inOrder(equals, (child, part) => {
        const isUnique = equals(part).length === 1 && partsByKey.get(keyOf(part.snapshot)).length === 1;
        return distance(child, part) < reach / 2 || (child.isShown && isUnique);
    });
    // What is left has changed where it is, or holds the list.
    const byNode = groupedBy(nearby.filter(child => child.isShown), child => child.part.snapshot.node);
    const byTag = groupedBy(nearby, child => tagOf(child.snapshot));
    const sameTag = part => byTag.get(tagOf(part.snapshot)) ?? [];
    match.inOrder(part => byNode.get(part.snapshot.node) ?? [], (child, part) => isInPlaceOf(child, part));
    match.inOrder(sameTag, (child, part) => isAt(child.part.place, part.place) && hasSameHeight(child, part));
    const content = parts.filter(part => !isPlaceholder(part.snapshot));
    const isOneOfMany = (item, items) => items.some(other =>
        other !== item && !isPlaceholder(other.snapshot) && areAlike(other.snapshot, item.snapshot));
    match.inOrder(sameTag, (child, part) => {
        if (!child.isShown || isPlaceholder(part.snapshot)) return false;
        const isOnlyOne = !isOneOfMany(part, content) && !isOneOfMany(child, children);
        return isInPlaceOf(child, part) || (isOnlyOne && holdsRows(child.snapshot));
    });

    const isRow = child => child.part.place && !isPlaceholder(child.snapshot) && (
        ROW_TAGS.has(tagOf(child.snapshot)) || isOneOfMany(child, content) || isOneOfMany(child, children));
    return {
        parts,
        matches,
        keeps: child => !child.isShown || isRow(child) || (child.part.place && holdsRows(child.snapshot)
            && child.states.some(state => keyOf(state.snapshot) !== keyOf(child.snapshot))),
        precedes: (child, part) => !(child.part.place?.top > part.place?.top),
    };
}

// Matches parts to children in several passes. Each takes the nearest of the candidates that fit.
class Matching {
    constructor(children, parts, matches) {
        this.parts = parts;
        this.matches = matches;
        this.positions = new Map(children.map((child, at) => [child, at]));
        this.taken = new Set();
    }

    inAnyOrder(candidatesFor, fits) {
        for (const part of this.parts) this.#take(part, candidatesFor(part), fits);
    }

    // A part must be on the same side of the rows that have been matched as its child is.
    inOrder(candidatesFor, fits) {
        const isAnchor = part => this.matches.has(part) && part.place && !isPlaceholder(part.snapshot)
            && !isStuck(this.matches.get(part), part);
        const positionOf = part => this.positions.get(this.matches.get(part));
        const limits = new Map();
        let limit = Infinity;
        for (const part of this.parts.toReversed()) {
            if (isAnchor(part)) limit = positionOf(part);
            limits.set(part, limit);
        }
        let passed = -1;
        for (const part of this.parts) {
            const isBetween = child => !part.place
                || (passed < this.positions.get(child) && this.positions.get(child) < limits.get(part));
            if (!this.matches.has(part))
                this.#take(part, candidatesFor(part), (child, each) => isBetween(child) && fits(child, each));
            if (isAnchor(part)) passed = positionOf(part);
        }
    }

    #take(part, candidates, fits) {
        let best = null;
        for (const child of candidates) {
            if (this.taken.has(child) || !fits(child, part)) continue;
            if (!best || distance(child, part) < distance(best, part)) best = child;
        }
        if (!best) return;
        this.taken.add(best);
        this.matches.set(part, best);
    }
}

// A list that reuses its nodes may position them in any order. Other children keep the order of the DOM.
function inVisualOrder(parts) {
    const isLoose = ({snapshot, place}) => place && /absolute|shifted/.test(snapshot.position ?? "");
    const loose = parts.filter(isLoose).sort((one, other) =>
        Math.round(one.place.top - other.place.top) || one.place.left - other.place.left);
    let next = 0;
    return parts.map(part => isLoose(part) ? loose[next++] : part);
}

function extentOf(parts) {
    const places = parts.filter(part => part.place && !isPlaceholder(part.snapshot)).map(part => part.place);
    return {
        top: places.reduce((least, {top}) => Math.min(least, top), Infinity),
        bottom: places.reduce((most, {top, height}) => Math.max(most, top + height), -Infinity),
    };
}

function distance({part: {place: before}}, {place}) {
    return before && place ? Math.abs(before.top - place.top) : 0;
}

function isAt(before, place) {
    if (!before || !place) return before === place;
    return Math.abs(before.top - place.top) < SAME_PLACE && Math.abs(before.left - place.left) < SAME_PLACE;
}

function hasSameHeight(child, part) {
    return Math.abs((child.part.place?.height ?? 0) - (part.place?.height ?? 0)) < SAME_PLACE;
}

// A header that stays in view has a new place after each scroll.
function isStuck(child, part) {
    return child.isShown && /sticky|fixed/.test(part.snapshot.position ?? "");
}

function isInPlaceOf(child, part) {
    const before = child.part.place, place = part.place;
    if (!before || !place || isStuck(child, part) || isAt(before, place)) return true;
    const shared = (start, size) => Math.min(before[start] + before[size], place[start] + place[size])
        - Math.max(before[start], place[start]);
    // Rows that follow one another may touch.
    const least = holdsRows(part.snapshot) ? SAME_PLACE : Math.min(before.height, place.height) / 2;
    return shared("top", "height") > least && shared("left", "width") > SAME_PLACE;
}

function holdsRows(snapshot) {
    const content = partsOf(snapshot).parts.filter(part => !isPlaceholder(part.snapshot));
    const isStacked = (part, at) => at > 0
        && Math.abs(part.place?.top - content[at - 1].place?.top) > SAME_PLACE
        && areAlike(part.snapshot, content[at - 1].snapshot);
    return content.some(isStacked) || (content.length <= 3 && content.some(part => holdsRows(part.snapshot)));
}
