// Keys and live updates. Every page works without this file.
"use strict";

const REFRESH_MILLISECONDS = 3000;

// The cookie has taken over from the token, which should not stay in the history.
const address = new URL(location.href);
address.searchParams.delete("token");
history.replaceState(null, "", address);

document.addEventListener("keydown", (event) => {
  if (event.target.matches("input, select, textarea")) {
    const leavesNote = event.key === "Enter" && event.target.name === "note";
    if (event.key === "Escape" || leavesNote) event.target.blur();
    return;
  }
  // A key that is held down must not answer the next item too.
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  const control = [...document.querySelectorAll("[data-key]")].find((one) => one.dataset.key === event.key.toLowerCase());
  if (!control) return;
  event.preventDefault();
  if (control.matches("input")) control.focus();
  else control.click();
});

// Rows must not move under a pointer that is about to press one of their buttons.
const inUse = (part) => part.querySelector("form:hover, :focus") !== null;

async function refresh() {
  const response = await fetch(location.href, { headers: { "Vedette-Refresh": "1" } });
  // A page must not go on looking well when the state can no longer be read.
  if (response.status === 503 && document.getElementById("health")) location.reload();
  if (!response.ok) return;
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const part of document.querySelectorAll("[data-live]")) {
    const successor = fresh.getElementById(part.id);
    if (!successor) location.reload();
    else if (!inUse(part) && !part.isEqualNode(successor)) part.replaceWith(successor);
  }
}

setInterval(() => document.hidden || refresh().catch(() => {}), REFRESH_MILLISECONDS);
