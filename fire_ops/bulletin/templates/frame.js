// What every page does: it keeps the reader's language, says when it is out of date, and unfolds for paper.
"use strict";

const $ = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];
const language = () => document.documentElement.lang;
const LANGUAGE_KEY = "fire-ops-language";

/** A browser may refuse a page its storage, which then only forgets. */
function withStorage(use) {
  try { return use(localStorage); } catch { return null; }
}

/** A page may be opened days later, or left open on a wall. */
function checkAge() {
  const banner = $("#expired");
  if (!banner) return;
  banner.hidden = Date.now() < Date.parse(banner.dataset.due);
  document.documentElement.style.setProperty("--banner", `${banner.offsetHeight}px`);
}

function speak(code) {
  document.documentElement.lang = code;
  for (const button of all("#languages button")) button.ariaPressed = button.value === code;
  checkAge();
}

document.body.classList.add("has-scripts");
const remembered = withStorage((storage) => storage.getItem(LANGUAGE_KEY));
speak(all("#languages button").some(({ value }) => value === remembered) ? remembered : language());
for (const button of all("#languages button")) {
  button.addEventListener("click", () => {
    speak(button.value);
    withStorage((storage) => storage.setItem(LANGUAGE_KEY, button.value));
  });
}
setInterval(checkAge, 60_000);
for (const event of ["resize", "focus"]) addEventListener(event, checkAge);

addEventListener("beforeprint", () => {
  const folded = all("details.printed:not([open])");
  for (const part of folded) part.open = true;
  addEventListener("afterprint", () => folded.forEach((part) => (part.open = false)), { once: true });
});
