"""The JavaScript that trawl runs in a page. The longer functions are in the folder `js`.

It runs in an isolated world, which shares the page's DOM but not its variables. So the page cannot have
replaced the functions that these scripts call. Arguments reach them as JSON, and never as source text.
"""

from importlib import resources

_FILES = (
    *("page.js", "styles.js", "loading.js", "snapshot.js", "html.js"),
    *("keeping.js", "summaries.js", "rows.js", "paging.js", "windows.js", "scrolling.js"),
)

# This runs before each document's own scripts, and defines what the functions below share.
PRELUDE = "\n".join((resources.files(__package__) / "js" / name).read_text("utf-8") for name in _FILES)

# Waiting

PARSED = """() => new Promise(resolve => {
    if (document.readyState !== "loading") resolve();
    document.addEventListener("readystatechange", () => resolve());
})"""

QUIET = """milliseconds => new Promise(resolve => {
    let timer;
    const watched = new Set();
    const watchNewRoots = () => {
        loadLazyFrames();
        const added = roots().filter(root => !watched.has(root));
        for (const root of added) {
            watched.add(root);
            // Attributes are left out, because animations change them for ever.
            observer.observe(root, {subtree: true, childList: true, characterData: true});
        }
        return added.length > 0;
    };
    const restart = () => {
        clearTimeout(timer);
        // A frame that a script has written and never closed is loading for ever.
        if (document.readyState !== "complete" && self === top) return;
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
MATCHES = "selector => all(selector).length > 0"
IS_USABLE = "selector => usable(selector) !== undefined"
UNTIL_MATCHED = "selector => until(() => all(selector).length > 0)"
UNTIL_USABLE = "selector => until(() => usable(selector))"
UNTIL_STYLED = "() => until(stylesAreLoaded)"
HAS_OWN_FRAMES = "hasOwnFrames"
PROGRESS = "progress"
UNTIL_LOADING_ENDS = "untilLoadingEnds"
GIVE_UP_LOADING = "giveUpLoading"

# Actions

# Gives the point at which the mouse must click. If another element covers that point, as a cookie banner
# may, or if it is in a frame, the script clicks the element itself and gives true. It gives false if there
# is nothing to click.
AIM = """selector => {
    const element = usable(selector);
    if (!element) return false;
    // New windows are closed at once, so the link or form must open in this one.
    (element.closest("a[target]") ?? element.form)?.setAttribute("target", "_self");
    element.scrollIntoView({block: "center", inline: "center", behavior: "instant"});
    const box = element.getClientRects()[0] ?? element.getBoundingClientRect();
    const x = box.left + box.width / 2, y = box.top + box.height / 2;
    if (self === top && element.contains(element.getRootNode().elementFromPoint(x, y))) return {x, y};
    element.dispatchEvent(new MouseEvent("click", {bubbles: true, cancelable: true, composed: true}));
    return true;
}"""

# Gives the reason why the field cannot be filled, or null.
FILL = """(selector, text) => {
    const field = usable(selector), options = {bubbles: true, composed: true};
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

STOP_KEEPING = "stopKeeping"
BEFORE_CLICK = "beforeClick"
CAN_SCROLL = "() => scrollers().some(scroller => endOf(scroller) > 0)"
START_SWEEP = "startSweep"
CONTINUE_SWEEP = "continueSweep"
IS_VIEW_FILLED = "isViewFilled"
HAS_KEPT_MORE = "hasKeptMore"
LOOK_FOR_LOSS = "lookForLoss"

# Each of these two gives the number of elements, and a number that changes with the page.
HEIGHT = """() => [
    all("*").length, scrollers().reduce((sum, scroller) => sum + scroller.scrollHeight, 0),
]"""
CONTENT = """() => {
    const elements = all("*"), texts = roots().map(root => (root.documentElement ?? root).textContent);
    // A pager may only hide some rows and show others, and rows may differ only in their links.
    const shown = elements.map(element => isVisible(element) ? element.getAttribute("href") ?? "+" : "-");
    return [elements.length, hashOf(texts.join("") + shown.join(""))];
}"""

LOAD_LAZY_IMAGES = """() => { for (const image of all("img[loading]")) image.loading = "eager"; }"""

# Reading

PAGE_HTML = "pageHtml"
FRAME_HTML = "frameHtml"
ADOPT_FRAME = "function (id) { return adoptFrame(this, id); }"
