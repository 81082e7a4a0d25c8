// Keys, live updates, and guards against answering the wrong thing. Every page works without this file.
// It is not deferred, so that a key works as soon as its button can be seen.
"use strict";

const REFRESH_MILLISECONDS = 3000;
const PATIENCE_MILLISECONDS = 8000;
// A double click or a bouncing key is over by then, and nobody has read the next item yet.
const PAUSE_AFTER_ANSWER = 700;
const PAUSE_AFTER_CHANGE = 300;

// The server's address for this page has no token, which should not stay in the history, and names Review's item.
const here = document.documentElement.dataset.here;
history.replaceState(null, "", here + location.hash);

const all = (selector) => [...document.querySelectorAll(selector)];
const lastSent = JSON.parse(sessionStorage.getItem("sent") ?? "null");
sessionStorage.removeItem("sent");
let pausedUntil = lastSent ? Infinity : 0;
let isLeaving = false;
let lostContact = "";

// Answers ------------------------------------------------------------------------------------------------------------

function pause(milliseconds) {
  pausedUntil = Date.now() + milliseconds;
  showPause();
}

function showPause() {
  const left = pausedUntil - Date.now();
  document.documentElement.classList.toggle("paused", left > 0);
  for (const button of all("form[method=post] button")) button.ariaDisabled = left > 0 ? "true" : null;
  if (left > 0) setTimeout(showPause, Math.min(left, 100));
}

document.addEventListener("submit", (event) => {
  if (event.target.method === "post") {
    if (isLeaving || lostContact || Date.now() < pausedUntil) return event.preventDefault();
    const draft = event.submitter?.name === "verdict" ? event.target.elements.draft?.value : null;
    sessionStorage.setItem("sent", JSON.stringify({ time: Date.now(), page: location.pathname, top: scrollY, draft }));
  }
  isLeaving = true;
  // The page stays if its loading is stopped.
  setTimeout(() => (isLeaving = false), PATIENCE_MILLISECONDS);
});

document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("form[method=post] button")) event.preventDefault();
});

document.addEventListener("keydown", (event) => {
  if (event.target.matches("input:not([type=checkbox]), select, textarea")) {
    const leavesNote = event.key === "Enter" && event.target.name === "note";
    if (event.key === "Escape" || leavesNote) event.target.blur();
    return;
  }
  // A key that is held down must not answer the next item too.
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  const control = all("[data-key]").find((one) => one.dataset.key === event.key.toLowerCase());
  if (!control) return;
  event.preventDefault();
  if (control.matches("input")) control.focus();
  else control.click();
});

// What is typed or ticked --------------------------------------------------------------------------------------------

// A draft is a form's note and ticks. It is kept under the name of what they are about: a case, an incident, a report,
// or a list's address. A tick is kept as its row's value, and so cannot pass to another row.
const draftNamed = (name) => JSON.parse(sessionStorage.getItem(`draft ${name}`) ?? "{}");
const dropDraft = (name) => sessionStorage.removeItem(`draft ${name}`);
const boxesOf = (form) => [...form.querySelectorAll("[name=shown][type=checkbox]")];

function keepDraft(form) {
  const name = form.elements.draft.value;
  const draft = { ...draftNamed(name), note: form.elements.note.value };
  const everyRow = form.querySelector("#every-row");
  if (everyRow) {
    draft.ticks = boxesOf(form).filter((box) => box.checked).map((box) => box.value);
    everyRow.checked = draft.ticks.length > 0 && draft.ticks.length === boxesOf(form).length;
  }
  if (draft.note || draft.ticks?.length) sessionStorage.setItem(`draft ${name}`, JSON.stringify(draft));
  else dropDraft(name);
}

function showDraft(form) {
  const { note, ticks = [] } = draftNamed(form.elements.draft.value);
  form.elements.note.value = note ?? form.elements.note.value;
  for (const box of boxesOf(form)) box.checked = ticks.includes(box.value);
  keepDraft(form);
}

// False after Back, a reload, a refusal, or anything else that led from this page to itself.
function isNewVisit() {
  const [navigation] = performance.getEntriesByType("navigation");
  return navigation.type === "navigate" && document.referrer !== location.href && !document.querySelector(".dock .notice.bad");
}

document.addEventListener("input", ({ target }) => {
  if (target.id === "analyst") {
    document.cookie = `vedette-name=${encodeURIComponent(target.value.toWellFormed?.() ?? target.value)}; path=/; max-age=31536000; samesite=strict`;
  }
  if (target.id === "every-row") for (const box of boxesOf(target.form)) box.checked = target.checked;
  if (target.form?.elements.draft) keepDraft(target.form);
});

addEventListener("DOMContentLoaded", () => {
  if (lastSent?.draft && document.querySelector(".notice.done")) dropDraft(lastSent.draft);
  if (isNewVisit()) dropDraft(here);
  for (const field of all("[name=draft]")) showDraft(field.form);
  noteDrawn(document);
  if (!lastSent) return;
  pause(Math.max(PAUSE_AFTER_CHANGE, lastSent.time + PAUSE_AFTER_ANSWER - Date.now()));
  if (lastSent.page === location.pathname && location.pathname !== "/review") scrollTo(0, lastSent.top);
});

// A page that the browser has kept whole may still hold a note or ticks that an answer has carried.
addEventListener("pageshow", (event) => event.persisted && location.reload());

// Live updates -------------------------------------------------------------------------------------------------------

// By id: each live part as the server last drew it.
const drawn = new Map();
let lastContact = new Date();

// A part that only tells of changes goes by the text of its own. What was typed into a refused form is no change.
function contentOf(part) {
  if (part.dataset.live !== "tell") return part.innerHTML;
  const copy = part.cloneNode(true);
  for (const other of copy.querySelectorAll("[data-live], [role=alert]")) other.remove();
  return copy.textContent.replace(/\s+/g, " ");
}

function noteDrawn(page) {
  for (const part of page.querySelectorAll("[data-live]")) drawn.set(part.id, contentOf(part));
}

// Nothing may move under the pointer, or take away what is ticked, typed or selected.
function isInUse(part) {
  if (part.dataset.live === "tell") return true;
  const isSelected = !getSelection().isCollapsed && part.contains(getSelection().anchorNode);
  if (part.dataset.live !== "rows") return isSelected;
  const isTyped = [...part.querySelectorAll("[name=note]")].some((note) => note.value);
  return isSelected || isTyped || part.querySelector(".card:hover, .item:hover, :focus, :checked") !== null;
}

function takeIn(fresh) {
  let isBehind = false;
  // Inner parts come first.
  for (const part of all("[data-live]").reverse()) {
    const successor = fresh.getElementById(part.id);
    if (!successor || drawn.get(part.id) === contentOf(successor)) continue;
    if (isInUse(part)) {
      isBehind = true;
      continue;
    }
    drawn.set(part.id, contentOf(successor));
    // An empty queue gives way to a question, which is a part of the page and must then stay put.
    if (!successor.matches("[data-live]")) noteDrawn(fresh);
    part.replaceWith(document.importNode(successor, true));
    if (successor.querySelector("form")) pause(PAUSE_AFTER_CHANGE);
  }
  document.getElementById("behind").hidden = !isBehind;
}

// The value changes when the console is started again.
function takeCsrfValue(fresh) {
  const [before, now] = [document, fresh].map((page) => page.querySelector("[name=csrf]").value);
  if (before === now) return;
  for (const field of all("[name=csrf]")) field.value = now;
  for (const [id, html] of drawn) drawn.set(id, html.replaceAll(before, now));
}

function showContact(problem) {
  lostContact = problem;
  const banner = document.getElementById("contact");
  banner.hidden = !problem;
  banner.textContent = problem && `${problem} This page is as it was at ${lastContact.toLocaleTimeString()}, and takes no answers.`;
  document.documentElement.classList.toggle("stale", Boolean(problem));
  if (!problem) return;
  for (const claim of all("[data-only-while-live]")) claim.textContent = "Unknown";
  // Whatever comes when contact is back must be drawn anew.
  for (const part of all("[data-live]:has([data-only-while-live])")) drawn.delete(part.id);
}

async function refresh() {
  let response, fresh;
  try {
    const signal = AbortSignal.timeout(PATIENCE_MILLISECONDS);
    response = await fetch(location.href, { headers: { "Vedette-Refresh": "1" }, signal });
    fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  } catch {
    return isLeaving || showContact("Lost contact with the console. Trying again.");
  }
  if (isLeaving) return;
  if (response.status === 401) return showContact("This link has expired, since the console was started again. Open its new link.");
  const problem = fresh.getElementById("problem");
  if (!response.ok && !document.getElementById("problem")) return showContact(`${problem?.dataset.says ?? "The console has failed"}.`);
  if (response.ok && document.getElementById("problem")) return location.reload();
  lastContact = new Date();
  takeCsrfValue(fresh);
  showContact("");
  takeIn(fresh);
}

async function keepFresh() {
  if (!document.hidden && document.readyState !== "loading") await refresh();
  setTimeout(keepFresh, REFRESH_MILLISECONDS);
}

setTimeout(keepFresh, REFRESH_MILLISECONDS);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
