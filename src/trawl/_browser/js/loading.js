// Telling whether a page says that its content has yet to come.

const LOADING_WORDS = `
    loading|fetching|please wait|one moment|just a moment|wird geladen|werden geladen|lädt|lade|laden
    |bitte warten|chargement|veuillez patienter|cargando|espere|caricamento|attendere|carregando
    |a carregar|aguarde|carregant|wordt geladen|even geduld|laddar|laster|indlæser|ladataan
    |ładowanie|wczytywanie|trwa ładowanie|načítání|načítám|načítá se|načítava sa|betöltés|se încarcă
    |učitavanje|nalaganje|įkeliama|yükleniyor|φόρτωση|загрузка|загружается|загружаем|подождите
    |завантаження|зареждане|учитавање|memuat|memuatkan|đang tải|טוען|جار التحميل
    |جاري التحميل|جارٍ التحميل|در حال بارگذاری|در حال بارگیری|लोड हो रहा है`;
// These languages put no space around a word.
const UNSPACED_LOADING_WORDS = `
    読み込み中|読込中|ロード中|読み込んでいます|お待ちください|加载中|正在加载|载入中|请稍候|请稍等|載入中|正在載入|加載中
    |請稍候|로딩 ?중|불러오는 ?중|로드 ?중|กำลังโหลด`;
const FILLER_WORDS = `
    now|still|is|the|page|app|content|data|results|more|please|seite|inhalt|inhalte|daten|bitte|en|cours
    |des|du|de|la|données|contenu|datos|por|favor|in|corso|dati|dados|bezig|met|идет|идёт|данных
    |пожалуйста|sedang|页面|数据|內容|内容|データを?|ページを?|です|입니다`;

const anyOf = words => words.replace(/\n\s*/g, "");
const LOADING_WORD = new RegExp(
    `(?<!\\p{L})(?:${anyOf(LOADING_WORDS)})(?!\\p{L})|${anyOf(UNSPACED_LOADING_WORDS)}`, "iu");
const FILLER_WORD = new RegExp(`^(?:${anyOf(FILLER_WORDS)})$`, "iu");
const TRAILS_OFF = /(\.\s?\.|…|⋯|・・|。。|\d\s?%\)?)[.。・\s]*$|^\s*(\.\.|…)/;
const LONGEST_NOTICE = 80; // characters

const BUSY = "[aria-busy=true]";
const MAY_BE_SPINNER = `progress:not([value]), [role=progressbar]:not([aria-valuenow]), [class*=load i],
    [id*=load i], [class*=spinner i], [id*=spinner i], [class*=skeleton i], [class*=shimmer i],
    [class*=animate-], [class*=fa-spin], img[alt*=load i], [aria-label*=load i]`;
const SPINNER_NAME = /(?<![a-z])((pre)?load(er|ing)|spin(ner)?|skeleton|shimmer|animate-pulse)(?![a-z])/;
const NOT_CONTENT = `nav, header, footer, aside, dialog, noscript, script, style, [role=navigation],
    [role=banner], [role=contentinfo], [role=complementary], [role=dialog], [role=search]`;
const EXTRA_NAME = /(?<![a-z])(ads?|advert[a-z]*|chat|cookies?|consent|newsletter|sidebar|social)(?![a-z])/;
const MAIN = "main, [role=main]";
// The word alone is a name here, as of a chapter about loading.
const NAMES = "a, h1, h2, h3, h4, h5, h6, li, dt, td, th, label, summary, button";
const QUOTES = "code, pre, kbd, samp, q, blockquote, option, textarea";
const ENOUGH_TEXT = 150; // characters

// What has been waited for in vain is not waited for again.
const hopeless = new Set();
let awaited = [];

// Whether a text says that something is being loaded, and nothing else.
function saysLoading(text) {
    if (text.length > LONGEST_NOTICE || !LOADING_WORD.test(text)) return false;
    const between = text.split(LOADING_WORD), others = between.join(" ").match(/[\p{L}\p{N}]+/gu) ?? [];
    // As in "Loading teas, please wait".
    const asksToWait = between.length > 2 && /wait|warten|patient|esper/i.test(text);
    if (TRAILS_OFF.test(text) || asksToWait) return others.length <= 5;
    return others.every(word => FILLER_WORD.test(word));
}

// On a page that has no other text, "Loading teas" or any few words that trail off say as much.
function loneNoticeIn(texts) {
    if (texts.length !== 1) return [];
    const text = collapsed(texts[0].data), element = elementAround(texts[0]);
    const isShort = text.length <= LONGEST_NOTICE && text.split(" ").length <= 4;
    const isNotice = TRAILS_OFF.test(text) || (LOADING_WORD.test(text) && !closest(element, NAMES));
    return isShort && isNotice && !closest(element, QUOTES) ? [element] : [];
}

// How far the page has come. `text` counts the characters of its content, as far as ENOUGH_TEXT.
function progress() {
    const trees = roots(), notices = noticesIn(trees);
    const spinners = all(MAY_BE_SPINNER, trees).filter(isSpinner);
    const signs = new Set([...notices, ...spinners]), content = contentIn(trees, signs);
    const text = lengthOf(content), lone = loneNoticeIn(content).filter(sign => isAboutContent(sign, text));
    const counts = sign => isAboutContent(sign, text) && !(text > 0 && isOnlyAName(sign));
    const said = [...notices, ...all(BUSY, trees).filter(isVisible)].filter(counts);
    const drawn = spinners.filter(counts);
    awaited = [...said, ...drawn, ...lone].map(element => ({element, signature: signatureOf(element)}))
        .filter(({signature}) => !hopeless.has(signature));
    return {
        text,
        images: text > 0 ? 0 : all("img, canvas, video", trees).filter(each => isContent(each, signs)).length,
        says_loading: said.length > 0 || lone.some(sign => LOADING_WORD.test(sign.textContent)),
        has_spinner: drawn.length > 0,
        is_awaited: awaited.length > 0,
    };
}

function untilLoadingEnds() {
    const stays = ({element, signature}) =>
        isVisible(element) && signatureOf(element) === signature && !hopeless.has(signature);
    const signs = awaited;
    return until(() => !signs.some(stays));
}

function giveUpLoading() {
    for (const {signature} of awaited) hopeless.add(signature);
}

// It stays the same while dots or a percentage move.
function signatureOf(element) {
    const words = element.textContent.slice(0, 4 * LONGEST_NOTICE).replace(/\P{L}/gu, "");
    return [element.localName, namesOf(element), element.getAttribute("aria-busy"), words].join(" ");
}

function namesOf(element) {
    const names = `${element.getAttribute("class") ?? ""} ${element.getAttribute("id") ?? ""}`;
    return names.replace(/([a-z])([A-Z])/g, "$1-$2").toLowerCase();
}

function noticesIn(trees) {
    const found = [];
    for (const tree of trees) {
        for (const node of textsIn(tree)) {
            if (node.length > 10 * LONGEST_NOTICE || !LOADING_WORD.test(node.data)) continue;
            const element = elementAround(node);
            if (closest(element, QUOTES) || !isVisible(element)) continue;
            const before = lineFrom(node, "previousSibling"), after = lineFrom(node, "nextSibling");
            const isValue = /:\s*$/.test(before); // as in "Price: <span>Loading</span>"
            if (saysLoading(collapsed((isValue ? "" : before) + node.data + after))) found.push(element);
        }
    }
    return found;
}

// The text that runs on from a text node in one direction, up to the next block.
function lineFrom(node, direction) {
    const isInline = each => each instanceof Text || (
        each instanceof Element && each.localName !== "br" && getComputedStyle(each).display === "inline");
    const pieces = [];
    for (let start = node; start && isInline(start); start = start.parentElement) {
        let each = start[direction];
        for (; each && (isInline(each) || each instanceof Comment); each = each[direction]) {
            if (!(each instanceof Comment)) pieces.push(each.textContent);
        }
        if (each) break;
    }
    return (direction === "nextSibling" ? pieces : pieces.reverse()).join("");
}

function isSpinner(element) {
    const label = element.getAttribute("aria-label") ?? element.getAttribute("alt") ?? "";
    const isNamed = matches(element, "progress, [role=progressbar]") || saysLoading(label)
        // A lazy image has such a name too, and keeps it, since images are not loaded.
        || (SPINNER_NAME.test(namesOf(element)) && !/lazy|image|img/.test(namesOf(element)));
    if (!isNamed || !element.checkVisibility({checkVisibilityCSS: true, checkOpacity: true})) return false;
    if (element.querySelector("img, picture, video") && !/spin|loader/.test(namesOf(element))) return false;
    const text = collapsed(element.textContent);
    return text.length <= LONGEST_NOTICE && (text === "" || LOADING_WORD.test(text) || TRAILS_OFF.test(text));
}

function isOnlyAName(sign) {
    const text = sign.textContent;
    if (matches(sign, BUSY) || isSpinner(sign) || TRAILS_OFF.test(text)) return false;
    return closest(sign, NAMES) !== null && !closest(sign, "td[colspan], :only-child:is(li, td)");
}

// A sign in a menu, an advertisement or a corner of the window says nothing about the content.
function isAboutContent(sign, text) {
    const lineage = lineageOf(sign);
    const isExtra = each => (matches(each, NOT_CONTENT) || EXTRA_NAME.test(namesOf(each)))
        && !matches(each, `html, body, ${MAIN}`) && !each.querySelector(`${MAIN}, h1`);
    const inMain = lineage.findIndex(each => matches(each, MAIN));
    if (lineage.slice(0, inMain < 0 ? undefined : inMain).some(isExtra)) return false;
    if (text === 0) return true;
    const box = sign.getBoundingClientRect();
    if (box.width * box.height > innerWidth * innerHeight / 2 && box.top < innerHeight) return true;
    const main = document.querySelector(MAIN);
    if (main && inMain < 0 && !sign.contains(main) && contentIn([main], new Set()).length > 0) return false;
    const isInCorner = each =>
        getComputedStyle(each).position === "fixed" && each.clientHeight < innerHeight / 2;
    if (lineage.some(isInCorner)) return false;
    if (matches(sign, BUSY) || text < ENOUGH_TEXT) return true;
    // Further down, it is usually the end of a feed, which loads nothing until it comes into view.
    return box.top < innerHeight && box.bottom >= 0;
}

function isContent(element, signs) {
    return !closest(element, NOT_CONTENT) && isVisible(element)
        && !lineageOf(element).some(each => signs.has(each) && each.textContent.length <= 4 * LONGEST_NOTICE);
}

// The first text nodes of the content. Headings are left out, since a server often sends them with an
// otherwise empty page.
function contentIn(trees, signs) {
    const found = [];
    for (const tree of trees) {
        for (const node of textsIn(tree)) {
            const element = elementAround(node), text = node.data.trim();
            if (!text || closest(element, "h1, h2, h3") || saysLoading(text)) continue;
            if (isContent(element, signs)) found.push(node);
            if (lengthOf(found) >= ENOUGH_TEXT) return found;
        }
    }
    return found;
}

function lengthOf(texts) {
    return texts.reduce((sum, node) => sum + node.data.trim().length, 0);
}
