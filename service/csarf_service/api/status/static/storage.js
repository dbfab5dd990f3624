// What lasts as long as the tab. A browser may block it, and things then last until a reload.

export function recall(name) {
  try {
    return sessionStorage.getItem(name);
  } catch {
    return null;
  }
}

/** An empty text removes the item. */
export function remember(name, text) {
  try {
    if (text) sessionStorage.setItem(name, text);
    else sessionStorage.removeItem(name);
  } catch {
    // It stays in memory.
  }
}
