// Remembering what a document has shown while it was clicked through or scrolled.
//
// A state is {snapshot, step}. The step is what led to it: {by: "scroll"}, {by: "other"}, or
// {by: "click", clicked}, where `clicked` is the clicked element and those around it.

const OTHER_STEP = {by: "other"};
const MAX_STATES = 20_000;

const states = [];
let camera = null, changes = null, latestStep = OTHER_STEP, wasVisible = null;

function isKeepingRows() {
    return states.length > 0;
}

function isActing() {
    return camera !== null;
}

// A repeating action calls this before each of its steps.
function keep() {
    if (camera) return;
    camera = new Camera({compares: true});
    changes = new MutationObserver(forgetChanged);
    wasVisible = new WeakMap();
    look();
}

function stopKeeping() {
    if (!camera) return;
    look();
    changes.disconnect();
    camera = null;
    latestStep = OTHER_STEP;
}

function beforeClick(selector) {
    keep();
    look();
    latestStep = {by: "click", clicked: new Set(lineageOf(usable(selector)))};
}

function beforeScroll() {
    latestStep = {by: "scroll"};
}

function forgetChanged(mutations) {
    for (const {target} of mutations) {
        camera.forget(target instanceof ShadowRoot ? target.host : target);
        if (!(target.shadowRoot instanceof ShadowRoot)) continue;
        for (const slot of target.shadowRoot.querySelectorAll("slot")) camera.forget(slot.parentElement);
    }
}

// A pager may show other rows by a style rule, which changes nothing in the rows themselves.
function forgetRestyled() {
    for (const element of all("*")) {
        const visible = isVisible(element);
        if (wasVisible.get(element) !== visible) camera.forget(element);
        wasVisible.set(element, visible);
    }
}

// Notes the present state, and says whether it is a new one.
function look() {
    forgetChanged(changes.takeRecords());
    if (latestStep.by !== "scroll") forgetRestyled();
    if (!document.documentElement || states.length >= MAX_STATES) return false;
    const snapshot = camera.take();
    if (snapshot === states.at(-1)?.snapshot) return false;
    for (const root of roots())
        changes.observe(root, {subtree: true, childList: true, characterData: true, attributes: true});
    states.push({snapshot, step: latestStep});
    return true;
}

// A snapshot of the document as it is, with the rows that it has shown and removed.
function everythingShown() {
    const snapshot = new Camera({compares: isKeepingRows()}).take();
    return isKeepingRows() ? combined([...states, {snapshot, step: OTHER_STEP}]) : snapshot;
}
