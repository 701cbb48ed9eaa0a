// Keeps the parts of a page that are marked data-live up to date. Every page works without it.
"use strict";

const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));
const regions = (page) => [...page.querySelectorAll("[data-live]")];
// As the server last sent each, so that one which has not changed is left alone.
const sent = new Map(regions(document).map((region) => [region.id, region.outerHTML]));
const atEnd = (box) => box.scrollHeight - box.scrollTop - box.clientHeight < 8;

// Replaces a region, and keeps what the reader has typed, opened, scrolled to or focused.
function replace(old, fresh) {
  const focused = old.contains(document.activeElement) ? document.activeElement : null;
  const kept = [...old.querySelectorAll("[id]")].map((was) => ({ was, top: atEnd(was) ? Infinity : was.scrollTop }));
  old.replaceWith(fresh);
  fresh.querySelectorAll(".log").forEach((log) => (log.scrollTop = log.scrollHeight));
  for (const { was, top } of kept) {
    const is = document.getElementById(was.id);
    if (!is) continue;
    if (is.matches("input, textarea")) {
      is.value = was.value;
      is.setSelectionRange(was.selectionStart, was.selectionEnd);
    }
    if (is.matches("details")) is.open = was.open;
    if (top !== Infinity) is.scrollTop = top;
    if (was === focused) is.focus({ preventScroll: true });
  }
}

// A region must not move under a finger, or lose the text that is being selected.
let pressed = false;
addEventListener("pointerdown", () => (pressed = true));
for (const end of ["pointerup", "pointercancel", "contextmenu", "blur"]) addEventListener(end, () => (pressed = false));
const inUse = (region) => pressed || (!getSelection().isCollapsed && region.contains(getSelection().anchorNode));

async function refresh() {
  const answer = await fetch(location.href, { headers: { "Countersign-Refresh": "1" } });
  if (answer.status === 401 || answer.redirected) return location.assign(location.pathname + location.search);
  if (!answer.ok) throw new Error(answer.statusText);
  const page = new DOMParser().parseFromString(await answer.text(), "text/html");
  let whole = true;
  for (const fresh of regions(page)) {
    const old = document.getElementById(fresh.id);
    if (!old || sent.get(fresh.id) === fresh.outerHTML) continue;
    if (inUse(old)) {
      whole = false;
      continue;
    }
    sent.set(fresh.id, fresh.outerHTML);
    replace(old, fresh);
  }
  if (whole) Object.assign(document.body.dataset, page.body.dataset);
}

async function follow() {
  for (;;) {
    const { changes, pace } = document.body.dataset;
    const rest = sleep(500);
    await fetch(changes, { signal: AbortSignal.timeout(Number(pace)) }).catch(() => {});
    await rest;
    while (document.hidden) await new Promise((wake) => document.addEventListener("visibilitychange", wake, { once: true }));
    const failed = await refresh().then(() => false, () => true);
    document.getElementById("offline").hidden = !failed;
    if (failed) await sleep(2000);
  }
}

document.querySelectorAll(".log").forEach((log) => (log.scrollTop = log.scrollHeight));
if (document.body.dataset.changes) follow();
