// Small numbers for names, from which markers and tints are picked.

/**
 * Gives each new name the lowest free number, and frees the numbers of the names that are gone.
 * @param {Map<string, number>} slots
 * @param {Set<string>} names
 */
export function assignSlots(slots, names) {
  for (const name of slots.keys()) {
    if (!names.has(name)) slots.delete(name);
  }
  const taken = new Set(slots.values());
  let free = 0;
  for (const name of names) {
    while (taken.has(free)) free += 1;
    if (!slots.has(name)) slots.set(name, free++);
  }
}
