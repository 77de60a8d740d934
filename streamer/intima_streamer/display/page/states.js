// Each state has its own word and sign, so that none is told by colour alone.

export const STATES = {
  tracking: { word: "Tracking", sign: "●", tone: "good" },
  still: { word: "Still picture", sign: "❚❚", tone: "cold" },
  unmeasured: { word: "No IMT", sign: "△", tone: "warn" },
  searching: { word: "Searching", sign: "◌", tone: "warn" },
  lost: { word: "Wall lost", sign: "△", tone: "warn" },
  frozen: { word: "Frozen", sign: "❚❚", tone: "cold" },
  waiting: { word: "Waiting", sign: "◌", tone: "cold" },
  stale: { word: "Not live", sign: "✕", tone: "bad" },
  disconnected: { word: "Disconnected", sign: "✕", tone: "bad" },
  misconfigured: { word: "Misconfigured", sign: "✕", tone: "bad" },
  analysing: { word: "Analysing", sign: "◌", tone: "cold" },
  unreadable: { word: "Cannot be shown", sign: "✕", tone: "bad" },
  offline: { word: "No connection", sign: "✕", tone: "bad" },
};

export const OFFLINE = { state: "offline", reason: "Intima does not answer. Trying again…" };

export const stateLabel = (state) => `${STATES[state].sign} ${STATES[state].word}`;
