// Keeps a page that is still changing up to date. It changes only the nodes that differ, so that
// the focus, the selection, the scroll position and whatever has been typed all stay.

function isCounterpart(old, fresh) {
  return old.nodeName === fresh.nodeName && old.id === fresh.id;
}

function counterpartOf(fresh, first) {
  // Text is never looked for further on, since the elements that it passed would be removed.
  const looksFurther = fresh.nodeType === Node.ELEMENT_NODE;
  for (let old = first; old; old = looksFurther && old.nextSibling) {
    if (isCounterpart(old, fresh)) return old;
  }
  return null;
}

function update(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  let next = old.firstChild;
  const removeUpTo = end => {
    while (next !== end) {
      const gone = next;
      next = gone.nextSibling;
      gone.remove();
    }
  };
  for (const child of [...fresh.childNodes]) {
    const counterpart = counterpartOf(child, next);
    if (counterpart) {
      removeUpTo(counterpart);
      update(counterpart, child);
      next = counterpart.nextSibling;
    } else {
      old.insertBefore(child, next);
    }
  }
  removeUpTo(null);
}

let isAsking = false;
const timer = setInterval(async () => {
  if (isAsking || document.hidden) return;
  isAsking = true;
  const notice = document.getElementById("stale");
  try {
    const reply = await fetch(location.href, { signal: AbortSignal.timeout(30000) });
    if (reply.redirected) return location.reload(); // The key was revoked.
    if (!reply.ok && reply.status !== 404) throw new Error(reply.statusText);
    const fresh = new DOMParser().parseFromString(await reply.text(), "text/html");
    update(document.querySelector("main"), fresh.querySelector("main"));
    if (!fresh.querySelector("main[data-live]")) clearInterval(timer);
    notice.hidden = true;
  } catch {
    notice.hidden = false;
  } finally {
    isAsking = false;
  }
}, 2000);
