// What became of an element's children after a click: which are still there, and which were rows that
// gave way to the next page's. Equal text alone does not make two rows one, since pages may repeat it.

const FRAMEWORK_TAGS = setOf("html body main table thead tbody ul ol dl");

class Pager {
    #seen = new Map(); // The children that each state of the element showed, by its key.

    remember(snapshot, children) {
        this.#seen.set(keyOf(snapshot), children.filter(child => child.isShown));
    }

    plan(children, snapshot, parts, step) {
        const change = new Change(children.filter(child => child.isShown), snapshot, parts, step);
        if (step.by === "other") return change.asUpdate();
        const plan = change.asNextPage(), earlier = this.#seen.get(keyOf(snapshot));
        if (!earlier) return plan;
        // The pager has come round to a page that it has shown.
        const known = new Set(children);
        const isRow = child => known.has(child) && summaryOf(child.snapshot).size > 0;
        const waiting = groupedBy(earlier.filter(isRow), child => keyOf(child.snapshot));
        const taken = new Set(plan.matches.values());
        for (const part of parts.filter(part => !plan.matches.has(part))) {
            const child = waiting.get(keyOf(part.snapshot))?.shift();
            if (child && !taken.has(child)) plan.matches.set(part, child);
        }
        return plan;
    }
}

// The difference between the children that were shown and the parts that are.
class Change {
    constructor(shown, snapshot, parts, step) {
        this.snapshot = snapshot;
        this.shown = shown;
        this.parts = parts;
        this.clicked = step.clicked ?? new Set();
        this.matches = new Map();
        // Among equal parts, the very node is the best match.
        for (const keyFor of [each => each.snapshot.node, each => keyOf(each.snapshot)]) {
            const waiting = groupedBy(this.lost(), keyFor);
            for (const part of this.gained()) {
                const equals = waiting.get(keyFor(part)) ?? [];
                if (equals.length > 0 && keyOf(equals[0].snapshot) === keyOf(part.snapshot))
                    this.matches.set(part, equals.shift());
            }
        }
    }

    lost() {
        const matched = new Set(this.matches.values());
        return this.shown.filter(child => !matched.has(child));
    }

    gained() {
        return this.parts.filter(part => !this.matches.has(part));
    }

    // Something other than a pager has changed the element. A new search, say, makes the kept rows void.
    asUpdate() {
        const isAnotherList = this.lost().length > this.shown.length / 2;
        this.#pair(this.lost(), () => true);
        return this.#plan(child => !child.isShown && !isAnotherList);
    }

    asNextPage() {
        const equal = new Map(this.matches);
        this.#pairClicked();
        const hasGrown = this.#pairGrown();
        this.#pairOnlyChange();
        const lost = this.#contentAmong(this.lost()), gained = this.#contentAmong(this.gained());
        // Beside a list that grows, a line that changes only says how far it has come.
        const isStatus = hasGrown && lost.length <= 2 && lost.every(({snapshot}) => isPlainLine(snapshot));
        if (lost.length === 0 || isStatus) return this.#plan(child => !child.isShown);
        const isReplaced = gained.length > 0;
        if (isReplaced) this.#partRepeatedRows(equal, lost, gained);
        // What merely goes, as a cookie banner does, is not wanted.
        const isDismissed = this.lost().some(child => this.clicked.has(child.snapshot.node));
        const wasList = lost.some(child => child.states.length > 1) || (!isDismissed && hasRows(lost));
        const kept = isReplaced || wasList ? this.#run(this.#contentAmong(this.lost())) : [];
        if (kept.length > 0) kept.at(-1).endsRun = true;
        const keptSet = new Set(kept);
        return this.#plan(child => !child.isShown || keptSet.has(child));
    }

    #plan(keeps) {
        return {parts: this.parts, matches: this.matches, keeps, precedes: () => true};
    }

    // Each child's likeliest successor: the same node, or else the next part that looks like it.
    #successors(children) {
        const free = new Set(this.gained());
        const byNode = new Map([...free].map(part => [part.snapshot.node, part])), found = new Map();
        const take = (child, part) => {
            if (part && free.delete(part)) found.set(child, part);
        };
        for (const child of children) take(child, byNode.get(child.snapshot.node));
        const sameTag = (one, other) => tagOf(one) === tagOf(other);
        for (const fits of [areAlike, sameTag]) {
            for (const child of children.filter(child => !found.has(child)))
                take(child, firstOf(free, part => fits(child.snapshot, part.snapshot)));
        }
        return found;
    }

    #pair(children, accepts) {
        for (const [child, part] of this.#successors(children)) {
            if (accepts(child.snapshot, part.snapshot)) this.matches.set(part, child);
        }
    }

    // What holds the button is not a row. If it was drawn anew, its successor is built as it was.
    #pairClicked() {
        const child = this.lost().find(each => this.clicked.has(each.snapshot.node));
        if (!child) return;
        const candidates = this.gained().filter(part => tagOf(part.snapshot) === tagOf(child.snapshot));
        const kinds = kindsWithin(child.snapshot), position = this.shown.indexOf(child);
        const likeness = part => {
            if (part.snapshot.node === child.snapshot.node) return Infinity;
            const others = kindsWithin(part.snapshot);
            const shared = [...kinds].filter(kind => others.has(kind)).length;
            return shared / Math.max(kinds.size, others.size) + (part === this.parts[position] ? 0.25 : 0);
        };
        const [best] = candidates.map(part => ({part, score: likeness(part)}))
            .sort((one, other) => other.score - one.score);
        const isOnlyChoice = candidates.length === 1 && this.lost().length === 1;
        if (best && (best.score > 0.5 || isOnlyChoice)) this.matches.set(best.part, child);
    }

    // A list that has gained rows, or a teaser that has become the whole text, is the same thing still.
    // Gives whether there was one.
    #pairGrown() {
        const lost = this.#contentAmong(this.lost()), successors = this.#successors(lost);
        const mayChange = snapshot => this.#isClickedItself(snapshot) || isCounter(snapshot);
        const growths = new Map([...successors].map(
            ([child, part]) => [child, growthOf(child.snapshot, part.snapshot, mayChange)]));
        const haveAllGrown = lost.every(child => growths.get(child)?.isWhole);
        const matchedBefore = this.matches.size;
        for (const [child, part] of successors) {
            const {isWhole, isLongerList} = growths.get(child);
            const isAlone = () =>
                !lost.some(other => other !== child && areAlike(other.snapshot, child.snapshot));
            if (isLongerList || (isWhole && (haveAllGrown || isAlone()))) this.matches.set(part, child);
        }
        return this.matches.size > matchedBefore;
    }

    // If one child alone has changed, the list may be inside it.
    #pairOnlyChange() {
        const lost = this.#contentAmong(this.lost());
        this.#pair(lost.filter(child => /^(body|main)$/.test(tagOf(child.snapshot))), () => true);
        // One that was only hidden is still there, so it is kept as it is.
        if (lost.length === 1 && this.#contentAmong(this.gained()).length === 1 && !this.#isHidden(lost[0]))
            this.#pair(lost, holdsChange);
    }

    // Rows that only happen to equal those of the page before are rows of their own.
    #partRepeatedRows(equal, lost, gained) {
        const first = this.shown.indexOf(lost[0]), last = this.shown.indexOf(lost.at(-1));
        const between = new Set(this.shown.slice(first, last + 1));
        const kinds = [...groupedBy([...between, ...gained], kindOf).values()].map(([example]) => example);
        const isRow = ({snapshot}) => kinds.some(each => areAlike(each.snapshot, snapshot));
        const before = this.shown.filter(isRow), after = this.parts.filter(isRow);
        const repeated = after.filter(part => equal.has(part));
        if (isMostlyTheSame(repeated, before) || overlaps(before, after, equal)) return;
        const lostNodes = new Set(lost.map(child => child.snapshot.node));
        const recyclesNodes = gained.some(part => lostNodes.has(part.snapshot.node));
        for (const [part, child] of equal) {
            const hasStayed = part.snapshot.node === child.snapshot.node && !recyclesNodes;
            const isPinned = summaryOf(part.snapshot).hasLink;
            if (isRow(part) && !hasStayed && !isPinned) this.matches.delete(part);
        }
    }

    // The lost children from the first of `content` to the last, with the rules and breaks between them.
    #run(content) {
        const lost = this.lost(), wanted = new Set(content);
        const between = lost.slice(lost.indexOf(content[0]), lost.indexOf(content.at(-1)) + 1);
        return between.filter(child => wanted.has(child) || summaryOf(child.snapshot).size === 0
            || isCounter(child.snapshot));
    }

    #isHidden(child) {
        return this.snapshot.children.some(each => each.isHidden && each.node === child.snapshot.node);
    }

    #isClickedItself(snapshot) {
        const [innermost] = this.clicked;
        return snapshot.node === innermost;
    }

    // Those that are not the pager's own buttons and labels.
    #contentAmong(items) {
        const isBesideButton = this.shown.some(child => this.#holdsOnlyButton(child.snapshot));
        const byKind = groupedBy(items, kindOf);
        // A counter may stand both above and below a list, but rows differ.
        const isOneOfMany = item => {
            const others = byKind.get(kindOf(item));
            const differs = other => keyOf(other.snapshot) !== keyOf(item.snapshot);
            return others.length > 3 || others.some(other => differs(other) && isControl(other.snapshot));
        };
        return items.filter(item => {
            const {snapshot} = item, tag = tagOf(snapshot);
            if (isPlaceholder(snapshot) || this.#holdsOnlyButton(snapshot)) return false;
            if (summaryOf(snapshot).hasLink) return true;
            const isPageNumber = /^(a|button|li|span|b|strong|#text)$/.test(tag) && hasNoWords(snapshot);
            if (isBesideButton && isPageNumber) return false;
            if (ROW_TAGS.has(tag) || FRAMEWORK_TAGS.has(tag) || isOneOfMany(item)) return true;
            return !isControl(snapshot);
        });
    }

    #holdsOnlyButton(snapshot) {
        return this.clicked.has(snapshot.node) && labelOf(snapshot) !== null
            && piecesOf(snapshot, each => this.#isClickedItself(each)).length === 0;
    }
}

const kindOf = ({snapshot}) => `${tagOf(snapshot)} ${snapshot.twin.getAttribute?.("class") ?? ""}`;

function kindsWithin(snapshot, found = new Set()) {
    for (const child of snapshot.children.filter(each => each.twin instanceof Element)) {
        found.add(kindOf({snapshot: child}));
        kindsWithin(child, found);
    }
    return found.add(kindOf({snapshot}));
}

function firstOf(items, holds) {
    for (const item of items) if (holds(item)) return item;
    return null;
}

function hasRows(items) {
    return items.some(({snapshot}, at) =>
        ROW_TAGS.has(tagOf(snapshot)) || (at > 0 && areAlike(items[at - 1].snapshot, snapshot)));
}

// How much of an earlier snapshot's text a later one still has.
function growthOf(earlier, later, mayChange) {
    const before = new Set(piecesOf(earlier, each => each !== earlier && mayChange(each)));
    const pieces = piecesOf(later), after = new Set(pieces);
    const isCutFrom = teaser => {
        const start = teaser.replace(/\s*(\.\.\.|…)$/, "");
        const isCut = start !== teaser || start.length >= 40;
        return isCut && pieces.slice(0, 100).some(piece => piece.startsWith(start));
    };
    const missing = [...before].filter(piece => !after.has(piece) && !isCutFrom(piece)).length;
    const isLonger = summaryOf(later).size > summaryOf(earlier).size;
    return {
        isWhole: missing === 0 && before.size > 0 && isLonger,
        isLongerList: !ROW_TAGS.has(tagOf(earlier)) && before.size >= 3 && missing <= before.size / 10
            && after.size > before.size + 1,
    };
}

// Whether what has changed is inside an element, and the element is not itself a row that was replaced.
function holdsChange(earlier, later) {
    if (FRAMEWORK_TAGS.has(tagOf(earlier))) return true;
    if (/^(li|tr|a|p|h\d|pre)$/.test(tagOf(earlier))) return false;
    const shownIn = snapshot => partsOf(snapshot).parts.filter(part => !isPlaceholder(part.snapshot));
    const before = shownIn(earlier), keys = new Set(shownIn(later).map(part => keyOf(part.snapshot)));
    const changed = before.filter(part => !keys.has(keyOf(part.snapshot)) && !isCounter(part.snapshot));
    const isBlock = ({snapshot}) => snapshot.twin instanceof Element
        && (!snapshot.isInline || snapshot.children.some(child => isBlock({snapshot: child})));
    if (hasRows(changed)) return true;
    return changed.every(isBlock) && (changed.length <= 1 || changed.length < before.length);
}

function isMostlyTheSame(repeated, before) {
    return new Set(repeated.map(part => keyOf(part.snapshot))).size > before.length / 2;
}

// Whether the new rows begin with the last of the old, as when a list moves on by less than a page.
function overlaps(before, after, equal) {
    const shared = after.filter(part => equal.has(part)), start = before.length - shared.length;
    const isInLine = (part, at) => part === after[at] && equal.get(part) === before[start + at];
    return shared.every(isInLine) && new Set(shared.map(part => keyOf(part.snapshot))).size > 1;
}
