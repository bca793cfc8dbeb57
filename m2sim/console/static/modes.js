// What monsters' modes mean, in plain words.

/** In the order of the server's `Mode`. */
export const MODES = {
  dead: { label: "dead", tint: "stuck", text: "Its body no longer blocks the cell." },
  dozing: { label: "dozing", tint: "idle", text: "It has no target, and costs next to nothing." },
  wandering: { label: "wandering", tint: "idle", text: "A player is near, but it has no target." },
  astar: {
    label: "A* chase",
    tint: "astar",
    text: "It follows the path that A* found inside a 20×20 window, centred between the two.",
  },
  straight: {
    label: "straight chase",
    tint: "straight",
    text: "It steps straight at its target, which is over 10 cells away or has no path in the window.",
  },
  swinging: {
    label: "swinging",
    tint: "swinging",
    text: "Its target is adjacent, so it stops to swing.",
  },
  stuck: {
    label: "stuck",
    tint: "stuck",
    text: "It got no nearer, and ignores that player for a while.",
  },
  returning: {
    label: "going home",
    tint: "idle",
    text: "It has lost its target, and walks back to where it appeared.",
  },
};
