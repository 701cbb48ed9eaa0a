// Names the reader's time zone, sends each form once, and keeps the parts of a page that are marked data-live
// up to date. Every page works without it.
"use strict";

// In milliseconds: when a server counts as hung, when it is asked anew, and when a form may be sent anew.
const SLOW = 5000, GIVE_UP = 30000, RESEND = 10000;

const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));
const byId = (id) => document.getElementById(id);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const settings = document.body.dataset;

// The time zone

// The sign-in page sets the cookie, so a page is loaded again only if the zone has changed since.
function nameZone() {
  const cookie = `${settings.zoneCookie}=${Intl.DateTimeFormat().resolvedOptions().timeZone}`;
  const isSet = () => document.cookie.split("; ").includes(cookie);
  const wasSet = isSet();
  const secure = settings.zoneCookie.startsWith("__Host-") ? "; Secure" : "";
  document.cookie = `${cookie}; Path=/; Max-Age=31536000; SameSite=Lax${secure}`;
  if (!wasSet && isSet() && settings.user && !("answer" in settings)) location.reload();
}

// Forms

const isSending = () => document.querySelector("form[aria-busy]") !== null;
const stopSending = () => all("form[aria-busy]").forEach((form) => form.removeAttribute("aria-busy"));

// It disables no button, since a form is sent without the value of one that is disabled.
function sendOnce(event) {
  const form = event.target;
  if ((event.submitter?.getAttribute("formmethod") ?? form.getAttribute("method")) !== "post") return;
  if (isSending()) return event.preventDefault();
  form.setAttribute("aria-busy", "true");
  setTimeout(stopSending, RESEND);
}

// What the reader has done to the page

const isChoice = (control) => control.matches("[type=checkbox], [type=radio]");
const isText = (control) => control.matches("textarea, input:not([type=hidden])") && !isChoice(control);
const atEnd = (box) => box.scrollHeight - box.scrollTop - box.clientHeight < 8;
const scrollLogs = (root) => all(".log", root).forEach((log) => (log.scrollTop = log.scrollHeight));

// The controls that the reader has changed. Those of a refused form come with what they had typed.
const edited = new WeakSet("refused" in settings ? all("form[method=post] :is(input:not([type=hidden]), textarea, select)") : []);
const typedIn = (root) => all("input, textarea", root).filter((field) => isText(field) && edited.has(field) && field.value);

// A form is known by what it does, so that text never moves to another.
function describe(element) {
  if (element.hasAttribute("id")) return `#${element.getAttribute("id")}`;
  if (element.matches("details")) return `details ${element.querySelector("summary")?.textContent.replace(/\d+/g, "")}`;
  if (element.matches("summary")) return `summary of ${describe(element.parentElement)}`;
  if (element.matches("form")) return `form ${element.querySelector("[name=action]")?.value} ${element.getAttribute("action")}`;
  if (element.matches("a")) return `link ${element.getAttribute("href")}`;
  const value = element.matches("button") || isChoice(element) ? element.value : "";
  return `${element.form ? describe(element.form) : ""} ${element.type} ${element.name} ${value}`;
}

// Returns all that has state, each under a key that it will have in the next version of the page too.
function partsOf(region) {
  const parts = new Map(), seen = new Map();
  for (const part of [region, ...all("[id], form, details, summary, a, button, select, textarea, input:not([type=hidden])", region)]) {
    const description = describe(part);
    seen.set(description, (seen.get(description) ?? 0) + 1);
    parts.set(`${description} ${seen.get(description)}`, part);
  }
  return parts;
}

function copyInput(was, is) {
  edited.add(is);
  if (isChoice(is)) {
    is.checked = was.checked;
  } else if (is.matches("select")) {
    const chosen = [...was.selectedOptions].map((option) => option.value);
    for (const option of is.options) option.selected = chosen.includes(option.value);
  } else {
    is.value = was.value;
  }
}

// No refresh has the refusal of a form, so it is moved to where that form now is.
const refusal = "refused" in settings ? document.querySelector("main [role=alert]") : null;

// Replaces a region, and keeps what the reader has typed, chosen, opened, scrolled to or focused.
function replace(old, fresh) {
  const focused = document.activeElement, orphans = new Set(typedIn(old));
  const hadRefusal = old.contains(refusal), refusedForm = hadRefusal && (refusal.closest("form") ?? refusal.nextElementSibling);
  const kept = [...partsOf(old)].map(([key, was]) => ({ key, was, left: was.scrollLeft, top: atEnd(was) ? Infinity : was.scrollTop }));
  const parts = partsOf(fresh);
  old.replaceWith(fresh);
  if (hadRefusal) fresh.prepend(refusal);
  const pairs = kept.map((part) => ({ ...part, is: parts.get(part.key) })).filter(({ was, is }) => is?.tagName === was.tagName);
  // Folds come first, since what is inside a closed one takes neither the focus nor a scroll.
  for (const { was, is } of pairs) if (is.matches("details")) is.open = was.open;
  scrollLogs(fresh);
  for (const { was, is, left, top } of pairs) {
    if (edited.has(was)) copyInput(was, is);
    if (was === refusedForm) is.before(refusal);
    if (left) is.scrollLeft = left;
    if (top !== Infinity) is.scrollTop = top;
    if (was === focused) is.focus({ preventScroll: true });
    if (was === focused && isText(is) && was.selectionStart !== null) is.setSelectionRange(was.selectionStart, was.selectionEnd);
    orphans.delete(was);
  }
  for (const field of orphans) {
    byId("orphans").querySelector("pre").append(`${field.value}\n`);
    byId("orphans").hidden = false;
  }
}

// A region must not move under a finger, or lose the text that is being selected.
let touchedUntil = 0, composing = false;
const touchFor = (ms) => () => (touchedUntil = Date.now() + ms);
const isTouched = () => Date.now() < touchedUntil || isSending();

function whyHeld(region) {
  const selection = getSelection();
  if (!selection.isCollapsed && selection.getRangeAt(0).intersectsNode(region)) return "it does not change while text is selected";
  if (composing && region.contains(document.activeElement)) return "it does not change in the middle of a word that you type";
  if (CSS.supports("selector(:open)") && region.querySelector("select:open")) return "it does not change while a list is open";
  return "";
}

// Live pages

const regions = (page) => all("[data-live]", page).filter((region) => !region.parentElement.closest("[data-live]"));
const outline = (page) => regions(page).map((region) => region.id).join(" ");
// As the server last sent each, so that one which has not changed is left alone.
const sent = new Map();
const noteSent = (root) => [root, ...all("[data-live]", root)].forEach((region) => sent.set(region.id, region.outerHTML));
let lastOutline = outline(document), freshAt = new Date(), held = [];

// Stale says why the page cannot be brought up to date, and the id of the link that helps.
class Stale extends Error {
  constructor(why, remedy) {
    super(why);
    this.remedy = remedy;
  }
}
const unanswered = new Stale("the server does not answer. Trying again");

function showStale(stale) {
  const notice = byId("offline"), isToday = freshAt.toDateString() === new Date().toDateString();
  const since = freshAt.toLocaleString("sv", isToday ? { timeStyle: "medium" } : {}); // as 2030-01-31 14:05:00
  const words = stale ? `This page is out of date since ${since}: ${stale.message}.` : "";
  // A screen reader says it again at each change.
  if (notice.firstElementChild.textContent !== words) notice.firstElementChild.textContent = words;
  for (const link of all("a", notice)) link.hidden = link.id !== stale?.remedy;
  notice.hidden = !stale;
}

// Returns the page as it now is, for the person whose name it shows and for nobody else.
async function fetchPage(extent) {
  const answer = await fetch(location.href, { headers: { "Countersign-Refresh": extent }, signal: AbortSignal.timeout(GIVE_UP) });
  const page = new DOMParser().parseFromString(await answer.text(), "text/html");
  const { user } = page.body.dataset;
  if (answer.status === 401) {
    const hasText = typedIn(document).length > 0 || !byId("orphans").hidden;
    if (!hasText && !isSending()) location.assign(location.pathname + location.search);
    throw new Stale("you are signed out. What you have typed is still here, and has not been sent", "sign-in-again");
  }
  if (user && user !== settings.user) {
    throw new Stale(`${user} has signed in, so it can no longer act as ${settings.user}`, "load-again");
  }
  if (!answer.ok) {
    const why = page.querySelector("[role=alert] strong")?.textContent ?? `the server answers with status ${answer.status}`;
    throw new Stale(`${why}. Trying again`);
  }
  if (answer.redirected) throw new Stale("it has moved", "load-again");
  return page;
}

// Returns each part that differs, with its successor. Where regions have come or gone, that is the whole content.
async function fetchChanges() {
  let page = await fetchPage("regions");
  const latest = outline(page);
  // A page may leave regions out of a refresh, so only the whole of it tells.
  if (latest !== lastOutline) page = await fetchPage("whole");
  const isReshaped = latest !== lastOutline && outline(page) !== outline(document);
  const differs = (fresh) => sent.get(fresh.id) !== fresh.outerHTML && !(isReshaped && fresh.closest("main"));
  const parts = [...regions(page).filter(differs), ...(isReshaped ? [page.querySelector("main")] : [])];
  return { page, latest, changes: parts.map((fresh) => [byId(fresh.id), fresh]).filter(([old]) => old) };
}

async function refresh() {
  const askedAt = new Date();
  const { page, latest, changes } = await fetchChanges();
  while (isTouched()) await sleep(100);
  // The same person may have signed in anew.
  const token = page.querySelector("[name=form_token]").value;
  all("[name=form_token]").forEach((field) => (field.value = token));
  settings.changes = page.body.dataset.changes ?? "";
  settings.pace = page.body.dataset.pace ?? "";
  held = changes.map(([old]) => old).filter(whyHeld);
  for (const [old, fresh] of changes.filter(([old]) => !held.includes(old))) {
    noteSent(fresh);
    replace(old, fresh);
  }
  if (held.length > 0) throw new Stale(whyHeld(held[0]));
  [lastOutline, freshAt] = [latest, askedAt];
}

const next = (target, type, signal) => new Promise((wake) => target.addEventListener(type, wake, { once: true, signal }));

// Waits for a receipt, for the reader to come back or let go, or else for so long.
async function awaitReason(longest) {
  const done = new AbortController(), { signal } = done;
  const reasons = [sleep(longest), next(window, "focus", signal), next(window, "online", signal), next(document, "visibilitychange", signal)];
  if (settings.changes) {
    const failed = () => sleep(2000);
    const asked = fetch(settings.changes, { headers: { "Countersign-Refresh": "changes" }, signal });
    reasons.push(asked.then((answer) => answer.ok || failed(), failed));
  }
  const letGo = async () => {
    while (!signal.aborted && held.some(whyHeld)) await sleep(200);
  };
  if (held.length > 0) reasons.push(letGo());
  await Promise.race(reasons);
  done.abort();
}

async function follow() {
  for (let failed = false; settings.pace; ) {
    await Promise.all([sleep(failed ? 2000 : 500), failed || awaitReason(Number(settings.pace))]);
    while (document.hidden) await next(document, "visibilitychange");
    held = [];
    const slow = setTimeout(() => isTouched() || showStale(unanswered), SLOW);
    const stale = await refresh().then(() => null, (error) => (error instanceof Stale ? error : unanswered));
    clearTimeout(slow);
    showStale(stale);
    failed = stale !== null && held.length === 0;
  }
}

nameZone();
addEventListener("submit", sendOnce);
addEventListener("pageshow", stopSending);
addEventListener("input", ({ target }) => edited.add(target));
// A page is not told of every release, so a press ends by itself. A tap's click comes a little after its release.
addEventListener("pointerdown", touchFor(2000));
addEventListener("pointerup", touchFor(300));
addEventListener("compositionstart", () => (composing = true));
addEventListener("compositionend", () => (composing = false));
regions(document).forEach(noteSent);
scrollLogs(document);
follow();
